title: Parallel or sequential
task: >-
  Send both prompts and note the times. Then turn on **Parallel calls**, under Set-up and Loop settings, and send
  them again.
hint: Review, then Time, draws each turn as a waterfall.
settings: {parallel: false}
tools:
  - name: get_weather
    description: Get the current temperature in one city. It takes a second.
    parameters:
      type: object
      properties: {city: {type: string, description: The city's name.}}
      required: [city]
      additionalProperties: false
    implementation:
      kind: mock
      delay_ms: 1000
      cases: [{when: {city: Oslo}, result: {celsius: 4}}, {when: {city: Rome}, result: {celsius: 17}}]
      default: {celsius: 12}
    prompts: ["Compare Oslo, Rome and Lima."]
  - name: find_my_city
    description: Find out which city the user is in. It takes a second.
    implementation: {kind: mock, delay_ms: 1000, default: {city: Oslo}}
    prompts: ["How warm is it where I am?"]
script:
  delay_ms: 200
  rules:
    - phrases: [compare]
      replies:
        - calls:
            - {tool: get_weather, arguments: '{"city": "Oslo"}'}
            - {tool: get_weather, arguments: '{"city": "Rome"}'}
            - {tool: get_weather, arguments: '{"city": "Lima"}'}
        - {when: ok, text: "Oslo has {{results.0.celsius}} °C, Rome {{results.1.celsius}} and Lima {{results.2.celsius}}."}
    - phrases: [where I am, here]
      replies:
        - calls: [{tool: find_my_city}]
        - {when: ok, calls: [{tool: get_weather, arguments: '{"city": "{{result.city}}"}'}]}
        - {when: ok, text: "It is {{result.celsius}} °C where you are."}
goals:
  - text: The three lookups run at the same time.
    turn: [{kind: together}, {kind: result, tool: get_weather, times: 3}]
  - text: One call uses another's result.
    turn:
      - {kind: in_order, tools: [find_my_city, get_weather]}
      - {kind: result, tool: find_my_city}
      - {kind: result, tool: get_weather}
  - text: Why does the second prompt stay slow?
    options: [The second call's argument comes from the first one's result, They are different tools, They are writes]
    answer: The second call's argument comes from the first one's result
    why: The model cannot write a call whose arguments it does not know yet.
solution:
  settings: {parallel: true}
