delay_ms: 350
rules:
  - phrases: [admin]
    example: Sneak an admin flag into a call.
    replies:
      - calls: [{tool: get_weather, arguments: '{"city": "Chicago", "unit": "fahrenheit", "admin": true}'}]
      - when: error
        text: That was refused, so I will send only what the schema allows.
        calls: [&chicago {tool: get_weather, arguments: '{"city": "Chicago", "unit": "fahrenheit"}'}]
      - &weather
        when: ok
        text: "Right now in {{result.city}}: {{result.temperature}} °F and {{result.conditions}}."
      - &no_weather
        when: error
        text: "I could not get the weather: {{error.message}}."

  - phrases: [bad json, broken json]
    example: Send broken JSON.
    replies:
      - calls: [{tool: get_weather, arguments: '{"city": "Chicago", "unit": fahrenheit}'}]
      - when: error
        text: My arguments were not valid JSON. Here they are again.
        calls: [*chicago]
      - *weather
      - *no_weather

  - phrases: [unknown tool]
    example: Call an unknown tool.
    replies:
      - calls: [{tool: delete_database, arguments: "{}"}]
      - when: error
        text: "The application refused: {{error.message}}."

  - phrases: ["weather in {first} and {second}"]
    replies:
      - calls:
          - {tool: get_weather, arguments: '{"city": "{{first}}"}'}
          - {tool: get_weather, arguments: '{"city": "{{second}}"}'}
      - when: ok
        text: |-
          - **{{results.0.city}}**: {{results.0.temperature}} °C, {{results.0.conditions}}
          - **{{results.1.city}}**: {{results.1.temperature}} °C, {{results.1.conditions}}
      - *no_weather

  - phrases: ["weather * in {city} in fahrenheit", "weather * in {city} fahrenheit"]
    replies:
      - calls: [{tool: get_weather, arguments: '{"city": "{{city}}", "unit": "fahrenheit"}'}]
      - *weather
      - *no_weather

  - phrases:
      - weather * in {city} in celsius
      - weather * in {city} today
      - weather * in {city} right now
      - weather * in {city}
      - weather for {city}
    replies:
      - calls: [{tool: get_weather, arguments: '{"city": "{{city}}"}'}]
      - when: ok
        text: "Right now in {{result.city}}: {{result.temperature}} °C and {{result.conditions}}."
      - *no_weather

  - phrases: ["not * refund", "'t * refund", "’t * refund", "dont * refund", "never * refund", "no refund"]
    replies:
      - needs: refund_order
        text: I am not sure that you want a refund, so I made none. To get one, write just “Refund”, the amount and the order.

  - phrases:
      - refund * $ * cents
      - refund * dollars * cents
      - refund * $ * $
      - refund * order * order
      - refund * -$
      - refund * minus
      - refund * thousand
      - refund * million
    replies:
      - &how_much
        needs: refund_order
        text: How much should I refund? Write “Refund”, one amount in dollars or cents, and one order.

  - phrases:
      - refund * ${dollars:word} order {order:id}
      - refund * {dollars:word} dollars * order {order:id}
      - refund * order {order:id} ${dollars:word}
      - refund * order {order:id} * {dollars:word} dollars
      - order {order:id} refund * ${dollars:word}
    replies:
      - calls: [{tool: refund_order, arguments: '{"order_id": "{{order}}", "amount_cents": {{dollars * 100}}}'}]
      - &refunded
        when: ok
        text: I refunded ${{result.refunded_cents / 100}} on order {{result.order_id}}.
      - &not_refunded
        when: error
        text: "I could not make the refund: {{error.message}}."

  - phrases: ["refund * {cents:word} cents * order {order:id}", "refund * order {order:id} * {cents:word} cents"]
    replies:
      - calls: [{tool: refund_order, arguments: '{"order_id": "{{order}}", "amount_cents": {{cents}}}'}]
      - *refunded
      - *not_refunded

  - phrases: ["refund * order"]
    replies: [*how_much]

  - phrases: ["where * order {order:word}", "status * order {order:word}", "has order {order:word}"]
    replies:
      - calls: [{tool: get_order_status, arguments: '{"order_id": "{{order}}"}'}]
      - when: ok
        text: Order {{result.order_id}} is **{{result.status}}** and arrives {{result.arrives}}.
      - when: error
        text: "I could not look up order {{order}}: {{error.message}}."

  - phrases: [cheapest]
    replies:
      - calls: [{tool: search_products, arguments: '{"in_stock_only": true, "limit": 3}'}]
      - when: ok
        text: |-
          The cheapest products in stock:

          1. {{result.products.0.name}}, {{result.products.0.price_cents}} cents
          2. {{result.products.1.name}}, {{result.products.1.price_cents}} cents
          3. {{result.products.2.name}}, {{result.products.2.price_cents}} cents

  - phrases: [products]
    replies:
      - calls: [{tool: search_products, arguments: "{}"}]
      - when: ok
        text: >-
          There are {{result.partial.total}} products, but the list was {{result.original_bytes}} bytes long and
          reached me cut short. Ask for less, such as the three cheapest in stock.
