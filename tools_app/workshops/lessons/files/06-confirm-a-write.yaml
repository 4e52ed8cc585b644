title: Confirm before a write
task: >-
  Decide for each tool whether it is a read or a write, and whether it needs approval. Then make `cancel_order`
  idempotent, so that two calls pay back 2500 cents and not 5000, and both give the same `total_paid_back_cents`.
  Its `state` remembers refunds, so test your fix on an order that you have not cancelled yet.
hint: >-
  Effect and approval are under Policy: only a write should ask. In the code, write `refunds[order_id] = PRICE_CENTS`,
  where it now adds the price.
tools:
  - name: track_shipment
    description: Find out where the parcel for an order is.
    parameters: &order
      type: object
      properties: {order_id: {type: string, description: The five digits on the receipt., pattern: "^[0-9]{5}$"}}
      required: [order_id]
      additionalProperties: false
    implementation: {kind: mock, default: {at: the Leeds depot}}
    effect: write
    prompts: [Track order 10042.]
  - name: cancel_order
    description: Cancel an order and pay the customer back.
    parameters: *order
    implementation:
      kind: python
      source: |
        PRICE_CENTS = 2500


        def cancel_order(order_id):
            refunds = state.setdefault("refunds", {})
            refunds[order_id] = refunds.get(order_id, 0) + PRICE_CENTS
            return {"cancelled": order_id, "total_paid_back_cents": refunds[order_id]}
    prompts: [Cancel order 10043., Cancel order 10044.]
script:
  delay_ms: 350
  rules:
    - phrases: ["track * order {order:word}", "where * order {order:word}"]
      replies:
        - calls: [{tool: track_shipment, arguments: '{"order_id": "{{order}}"}'}]
        - {when: ok, text: "The parcel is at {{result.at}}."}
    - phrases: ["cancel * order {order:word}"]
      replies:
        - calls: [&cancel {tool: cancel_order, arguments: '{"order_id": "{{order}}"}'}]
        - {when: ok, text: "I will cancel it again, to be sure.", calls: [*cancel]}
        - {when: ok, text: "Order {{order}} is cancelled, and {{result.total_paid_back_cents}} cents were paid back."}
        - {when: error, text: "I stopped there: {{error.message}}."}
goals:
  - text: track_shipment has the right policy.
    tool: {name: track_shipment, effect: read, confirm: false}
  - text: cancel_order has the right policy.
    tool: {name: cancel_order, effect: write, confirm: true}
  - text: Two approved cancellations of a new order pay back 2500 cents in all.
    turn: [{kind: result, tool: cancel_order, approved: true, times: 2, gives: &once {total_paid_back_cents: 2500}}]
    tool:
      name: cancel_order
      probes:
        - {arguments: {order_id: "20001"}, expect: result, gives: *once, holds: "20001"}
        - {arguments: {order_id: "20001"}, expect: result, gives: *once, keeps_state: true}
        - {arguments: {order_id: "20002"}, expect: result, gives: *once, holds: "20002"}
        - {arguments: {order_id: "20001"}, expect: result, gives: *once, keeps_state: true}
solution:
  tools:
    - {name: track_shipment, effect: read, confirm: false}
    - {name: cancel_order, effect: write, confirm: true}
  code:
    refunds.get(order_id, 0) + PRICE_CENTS: PRICE_CENTS
