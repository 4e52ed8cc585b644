format: tool-playground/trial
version: 1
name: 'Refund A1. · changed: system prompt'
repeat: 2
concurrency: 4
real_writes: false
cases:
- message: Refund A1.
  checks:
  - kind: no_problems
    codes:
    - ignored_error
  history:
  - role: user
    text: Hello.
  - role: model
    text: Hello to you.
  so_far:
  - role: model
    calls:
    - tool: get_order
      arguments:
        id: A1
      result: '{"cents": 4999}'
  - role: model
    calls:
    - tool: refund_order
      arguments:
        id: A1
      result: '{"error": "card_declined"}'
      error: tool_error
  recorded:
  - tool: get_order
    arguments:
      id: A1
      limit: 10
    result: '{"cents": 4999}'
  - tool: refund_order
    arguments:
      id: A1
      limit: 10
    result: '{"error": "card_declined"}'
    error: tool_error
setups:
- baseline: true
  name: Before
  model:
    name: openai-chat
    api: openai-chat
    base_url: http://127.0.0.1:45473/v1
    model: m
    key_env: MODEL_API_KEY_127_0_0_1_42041E4A
  system: Help with orders.
  settings:
    temperature: 0.7
  tools: []
  pinned:
  - name: get_order
    description: Get.
    parameters:
      type: object
      properties:
        id:
          type: string
        limit:
          type: integer
          default: 10
      required:
      - id
      additionalProperties: false
    implementation:
      kind: mock
      default:
        ok: true
        note: A made-up result of get_order. Edit the mock to give a real one.
    effect: read
    confirm: false
  - name: refund_order
    description: Refund an order.
    parameters:
      type: object
      properties:
        id:
          type: string
        limit:
          type: integer
          default: 10
      required:
      - id
      additionalProperties: false
    implementation:
      kind: mock
      default:
        ok: true
        note: A made-up result of refund_order. Edit the mock to give a real one.
    effect: read
    confirm: false
- name: After
  model:
    name: openai-chat
    api: openai-chat
    base_url: http://127.0.0.1:45473/v1
    model: m
    key_env: MODEL_API_KEY_127_0_0_1_42041E4A
  system: Report every failure.
  settings:
    temperature: 0.7
  tools: []
  pinned:
  - name: get_order
    description: Get.
    parameters:
      type: object
      properties:
        id:
          type: string
        limit:
          type: integer
          default: 10
      required:
      - id
      additionalProperties: false
    implementation:
      kind: mock
      default:
        ok: true
        note: A made-up result of get_order. Edit the mock to give a real one.
    effect: read
    confirm: false
  - name: refund_order
    description: Refund an order.
    parameters:
      type: object
      properties:
        id:
          type: string
        limit:
          type: integer
          default: 10
      required:
      - id
      additionalProperties: false
    implementation:
      kind: mock
      default:
        ok: true
        note: A made-up result of refund_order. Edit the mock to give a real one.
    effect: read
    confirm: false
