- name: get_weather
  description: Get the current temperature and conditions in one city. Use it for any question about the weather now.
  parameters:
    type: object
    properties:
      city:
        type: string
        description: The city's name, such as Chicago.
      unit:
        type: string
        description: The temperature scale.
        enum: [celsius, fahrenheit]
        default: celsius
    required: [city]
    additionalProperties: false
  implementation:
    kind: python
    source: |
      READINGS = {
          "chicago": {"celsius": 21, "conditions": "clear"},
          "seattle": {"celsius": 16, "conditions": "light rain"},
      }


      def get_weather(city, unit="celsius"):
          name = city.strip().lower()
          if name not in READINGS:
              raise ValueError(f"no weather station in {city.strip()}; try Chicago or Seattle")
          degrees = READINGS[name]["celsius"]
          if unit == "fahrenheit":
              degrees = round(degrees * 9 / 5 + 32)
          return {
              "city": name.title(),
              "temperature": degrees,
              "unit": unit,
              "conditions": READINGS[name]["conditions"],
          }
  prompts:
    - What is the weather in Seattle?
    - Compare the weather in Seattle and Chicago.

- name: get_order_status
  description: Look up where an order is and when it will arrive. It changes nothing.
  parameters:
    type: object
    properties:
      order_id:
        type: string
        description: The five digits on the receipt.
        pattern: ^[0-9]{5}$
    required: [order_id]
    additionalProperties: false
  implementation:
    kind: mock
    cases:
      - when: {order_id: "10042"}
        result: {order_id: "10042", status: shipped, arrives: Friday}
      - when: {order_id: "10043"}
        result: {order_id: "10043", status: processing, arrives: on a day not yet known}
      - when: {}
        error: order not found
  prompts:
    - Where is order 10042?

- name: refund_order
  description: Refund some or all of an order to the customer. This moves money, so use it only when asked to.
  parameters:
    type: object
    properties:
      order_id:
        type: string
        description: The order's reference, such as A100.
        minLength: 1
      amount_cents:
        type: integer
        description: The amount in cents, so $12 is 1200.
        minimum: 1
    required: [order_id, amount_cents]
    additionalProperties: false
  implementation:
    kind: python
    source: |
      def refund_order(order_id, amount_cents):
          refunded = state.setdefault("refunded_cents", {})
          refunded[order_id] = refunded.get(order_id, 0) + amount_cents
          return {
              "order_id": order_id,
              "refunded_cents": amount_cents,
              "total_refunded_cents": refunded[order_id],
              "refunded_by": context["user"],
          }
  effect: write
  roles: [support_manager]
  rules:
    - field: amount_cents
      op: <=
      value: 5000
      reason: a refund may be at most 5000 cents
  prompts:
    - Refund $12 on order A100.

- name: search_products
  description: Search the shop's catalogue by name. With no filter it returns all 200 products, cheapest first.
  parameters:
    type: object
    properties:
      query:
        type: string
        description: Text that the product's name must contain, such as lamp.
        default: ""
      in_stock_only:
        type: boolean
        description: Leave out products that are sold out.
        default: false
      limit:
        type: integer
        description: The most products to return.
        minimum: 1
        maximum: 200
        default: 200
    additionalProperties: false
  implementation:
    kind: python
    source: |
      MATERIALS = "Oak Steel Linen Glass Copper Bamboo Marble Wool Cork Clay".split()
      THINGS = (
          "lamp shelf stool tray vase clock mirror basket bowl frame "
          "hook planter bench box coaster desk jar mat rack screen"
      ).split()


      def product(number):
          name = f"{MATERIALS[number % 10]} {THINGS[number // 10]}"
          return {
              "sku": f"P{number + 1:03}",
              "name": name,
              "price_cents": 500 + number * 3719 % 9500,
              "in_stock": number % 3 != 0,
              "description": f"A plain {name.lower()} for the home or the office, delivered in recycled card.",
          }


      def search_products(query="", in_stock_only=False, limit=200):
          found = [
              item
              for item in [product(number) for number in range(200)]
              if query.lower() in item["name"].lower() and (item["in_stock"] or not in_stock_only)
          ]
          found.sort(key=lambda item: item["price_cents"])
          return {"total": len(found), "products": found[:limit]}
  prompts:
    - List all the products.
