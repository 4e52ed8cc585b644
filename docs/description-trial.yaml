# Two tools whose names say little, described vaguely and then precisely. trials.md has the results.
format: tool-playground/trial
version: 1
name: Vague against precise
repeat: 8
concurrency: 1
cases:
  - message: Has my parcel 48213 been delivered yet?
    checks: [{kind: calls, tool: lookup_b, arguments: {id: "48213"}}]
  - message: Was I charged twice for 48213?
    checks: [{kind: calls, tool: lookup_a, arguments: {id: "48213"}}]
  - message: Where is 48213 right now?
    checks: [{kind: calls, tool: lookup_b, arguments: {id: "48213"}}]
setups:
  - name: Vague
    model: &model {api: openai-chat, base_url: "http://127.0.0.1:8080/v1", model: local}
    settings: &settings {temperature: 0.8, max_tokens: 80, max_rounds: 1}
    tools:
      - name: lookup_a
        description: Gets data.
        parameters: &id {type: object, properties: {id: {type: string}}, required: [id], additionalProperties: false}
        implementation: &payments {kind: mock, default: {charges: 1}}
      - name: lookup_b
        description: Gets info.
        parameters: *id
        implementation: &parcel {kind: mock, default: {status: in transit}}
  - name: Precise
    model: *model
    settings: *settings
    tools:
      - name: lookup_a
        description: Get the payments and charges for an order. Use it for questions about money or billing.
        parameters: *id
        implementation: *payments
      - name: lookup_b
        description: Track a parcel. Use it for questions about where an order is or whether it was delivered.
        parameters: *id
        implementation: *parcel
