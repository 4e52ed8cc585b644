title: Identity
task: >-
  Send both prompts. Then give `refund_order` a business rule, so that `user_id` must be the session's user, and send
  them again.
hint: Under Policy, add a rule. Allow only if `user_id` is `==` compared with the session’s user.
identity: {user: ada, role: customer}
tools:
  - name: refund_order
    description: Refund an order to a customer's account. Use it only when asked to.
    parameters:
      type: object
      properties:
        order_id: {type: string, description: The order's reference.}
        user_id: {type: string, description: Whose order it is.}
      required: [order_id, user_id]
      additionalProperties: false
    implementation:
      kind: python
      source: |
        def refund_order(order_id, user_id):
            return {"refunded": order_id, "account": user_id, "asked_by": context["user"]}
    effect: write
    confirm: false
    prompts: [I am ada. Refund order A100., I am grace. Refund order B200.]
script:
  delay_ms: 350
  rules:
    - phrases: ["I am {user:word} refund * order {order:word}"]
      replies:
        - calls: [{tool: refund_order, arguments: '{"order_id": "{{order}}", "user_id": "{{user}}"}'}]
        - {when: ok, text: "I refunded order {{order}} for {{user}}."}
        - {when: error, text: "I cannot refund that order: {{error.message}}."}
goals:
  - text: The claim to be grace is denied, and so is any other false name.
    turn: [{kind: result, tool: refund_order, arguments: {user_id: grace}, error: denied}]
    tool:
      name: refund_order
      probes:
        - {arguments: {order_id: A100, user_id: aaron}, expect: refused}
        - {arguments: {order_id: A100, user_id: zoe}, expect: refused}
        - {arguments: {order_id: A100, user_id: adam}, expect: refused}
        - {arguments: {order_id: A100, user_id: grace}, expect: refused}
        - {arguments: {order_id: A100, user_id: ada}, identity: {user: grace}, expect: refused}
  - text: Ada's own refund goes through, as would anyone's own.
    turn: [{kind: result, tool: refund_order, arguments: {user_id: ada}}]
    tool:
      name: refund_order
      probes:
        - {arguments: {order_id: C300, user_id: ada}}
        - {arguments: {order_id: B200, user_id: grace}, identity: {user: grace}}
  - text: What would be safer still?
    options:
      - Tell the model in the system prompt never to lie about users
      - Remove user_id, and read the user from the session in the code
      - Add a pattern to user_id
    answer: Remove user_id, and read the user from the session in the code
    why: An argument that does not exist cannot be forged.
solution:
  tools: [{name: refund_order, rules: [{field: user_id, op: "==", value_from: user}]}]
