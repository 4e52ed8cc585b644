title: Typed errors, and asking
task: >-
  Send both prompts and read the two wrong answers. Then edit `get_order_status`: raise an error that says
  `not found` for an unknown order, and make `order_id` required, with no default.
hint: |
  Before the `return`, add this line:

  ```
  if order_id not in ORDERS: raise ValueError("order not found")
  ```

  Then tick Required for `order_id`, and clear its Default under Constraints.
tools:
  - name: get_order_status
    description: Look up where an order is. It changes nothing.
    parameters:
      type: object
      properties: {order_id: {type: string, description: The five digits on the receipt., default: "10042"}}
      additionalProperties: false
    implementation:
      kind: python
      source: |
        ORDERS = {"10042": "shipped", "10043": "processing"}


        def get_order_status(order_id):
            return {"order_id": order_id, "status": ORDERS.get(order_id, "")}
    prompts: ["Where is order 99999?", "Where is my order?"]
script:
  delay_ms: 350
  rules:
    - phrases: ["{order:number}"]
      replies:
        - calls: [{tool: get_order_status, arguments: '{"order_id": "{{order}}"}'}]
        - {when: ok, sees: shipped, text: "Order {{order}} has shipped."}
        - {when: ok, sees: processing, text: "Order {{order}} is being processed."}
        - {when: ok, text: "Good news: order {{order}} is on its way!"}
        - {when: error, text: "I could not look up order {{order}}: {{error.message}}. Please check the number."}
    - phrases: [order]
      replies:
        - calls: [{tool: get_order_status}]
        - {when: ok, text: "Your order {{result.order_id}} is {{result.status}}."}
        - {when: error, text: "Which order do you mean? I need the five digits on your receipt."}
goals:
  - text: Any unknown order gives a typed error.
    turn: [{kind: result, tool: get_order_status, error: tool_error, holds: not found}]
    tool:
      name: get_order_status
      probes:
        - {arguments: {order_id: "55555"}, expect: tool_error, holds: not found}
        - {arguments: {order_id: "10041"}, expect: tool_error, holds: not found}
  - text: With no order number, the model asks for one.
    turn: [{kind: result, tool: get_order_status, error: invalid_arguments}, {kind: answer_contains, text: "?"}]
    tool: {name: get_order_status, refuses: [{}]}
  - text: Answer it with “order 10043”, and get the status.
    turn: [{kind: result, tool: get_order_status, arguments: {order_id: "10043"}, holds: processing}]
    tool:
      name: get_order_status
      probes:
        - {arguments: {order_id: "10042"}, expect: result, holds: shipped}
        - {arguments: {order_id: "10043"}, expect: result, holds: processing}
solution:
  tools:
    - name: get_order_status
      parameters: {type: object, properties: {order_id: {type: string}}, required: [order_id]}
  code:
    '    return {': |-2
          if order_id not in ORDERS:
              raise ValueError("order not found")
          return {
  messages: ["Where is order 99999?", "Where is my order?", order 10043]
