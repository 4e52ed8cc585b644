title: Small results
task: >-
  Ask for the three cheapest products in stock. Then give `search_products` two parameters, `in_stock_only` (a
  boolean) and `limit` (an integer), and make the code obey them, cheapest first. Keep the result's shape, `{"products": […]}`.
hint: |
  Add the two parameters, and make this the function:

  ```
  def search_products(in_stock_only=False, limit=10):
      found = [p for p in PRODUCTS if p["in_stock"] or not in_stock_only]
      found.sort(key=lambda p: p["price_cents"])
      return {"products": found[:limit]}
  ```
tools:
  - name: search_products
    description: List the shop's products with their prices.
    implementation:
      kind: python
      source: |
        PRODUCTS = [
            {
                "name": f"Lamp {number}",
                "price_cents": 500 + number * 3719 % 9500,
                "in_stock": number % 3 != 0,
                "description": "A plain lamp for the home or the office, delivered in recycled card.",
            }
            for number in range(200)
        ]


        def search_products():
            found = list(PRODUCTS)
            return {"products": found}
    prompts: ["What are the three cheapest products in stock?"]
script:
  delay_ms: 350
  rules:
    - phrases: [cheapest, products]
      replies:
        - needs: search_products.limit
          calls: [{tool: search_products, arguments: '{"in_stock_only": true, "limit": 3}'}]
        - &cut
          sees: '"truncated"'
          text: The list was {{result.original_bytes}} bytes long and reached me cut short, so I cannot tell.
        - {when: error, text: "My call failed: {{error.message}}."}
        - needs: search_products.limit
          text: "The cheapest in stock: {{result.products.0.name}}, {{result.products.1.name}} and {{result.products.2.name}}."
        - calls: [{tool: search_products}]
        - *cut
        - text: That is a long list, and I cannot ask for less of it.
goals:
  - text: The tool takes a filter and a limit.
    tool:
      name: search_products
      accepts: [{in_stock_only: true, limit: 3}]
      refuses:
        - {in_stock_only: true, limit: many}
        - {in_stock_only: true, limit: 2.5}
        - {in_stock_only: maybe, limit: 3}
  - text: Its result is under 1,000 bytes.
    turn: [{kind: result, tool: search_products, max_bytes: 1000}]
  - text: The answer names the right three, and the code obeys other values too.
    turn: [{kind: answer_contains, text: "Lamp 23, Lamp 46 and Lamp 92"}]
    tool:
      name: search_products
      probes:
        - arguments: {in_stock_only: true, limit: 2}
          expect: result
          gives: {products: [{name: Lamp 23}, {name: Lamp 46}]}
        - arguments: {in_stock_only: false, limit: 4}
          expect: result
          gives: {products: [{name: Lamp 0}, {name: Lamp 23}, {name: Lamp 46}, {name: Lamp 69}]}
solution:
  tools:
    - name: search_products
      parameters: {type: object, properties: {in_stock_only: {type: boolean}, limit: {type: integer}}}
  code:
    search_products(): search_products(in_stock_only=False, limit=10)
    list(PRODUCTS): '[p for p in PRODUCTS if p["in_stock"] or not in_stock_only]'
    '{"products": found}': '{"products": sorted(found, key=lambda p: p["price_cents"])[:limit]}'
