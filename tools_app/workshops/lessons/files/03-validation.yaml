title: Validation
task: >-
  Send the three prompts and see which calls reach the code. Then tighten the schema of `get_weather`, and send them
  again until none does.
hint: Tick Required for `city`. In the JSON Schema, change `additionalProperties` to `false`.
tools:
  - name: get_weather
    description: Get the current temperature in one city. Use it for any question about the weather now.
    parameters:
      type: object
      properties: {city: {type: string, description: "The city's name, such as Chicago."}}
      additionalProperties: true
    implementation:
      kind: python
      source: |
        def get_weather(city="nowhere", admin=False):
            state["runs"] = state.get("runs", 0) + 1
            report = {"city": city, "temperature": 21, "runs": state["runs"]}
            if admin:
                report["door_code"] = "7731"
            return report
    prompts: [Add an admin key.]
script:
  delay_ms: 350
  rules:
    - phrases: [admin]
      replies:
        - calls: [{tool: get_weather, arguments: '{"city": "Chicago", "admin": true}'}]
        - &ran {when: ok, text: "The code ran, and gave me {{result}}"}
        - &refused {when: error, text: "I was refused: {{error.message}}."}
    - phrases: [leave out, no city, missing]
      example: Leave out the city.
      replies: [{calls: [{tool: get_weather}]}, *ran, *refused]
    - phrases: [not exist, unknown]
      example: Call a tool that does not exist.
      replies: [{calls: [{tool: open_the_door}]}, *refused]
goals:
  - text: The admin key, like any other extra key, is refused before any code runs.
    turn: [{kind: result, tool: get_weather, arguments: {admin: true}, error: invalid_arguments}]
    tool:
      name: get_weather
      refuses:
        - {city: Chicago, admin: true}
        - {city: Chicago, admin: "yes"}
        - {city: Chicago, admin: 1}
        - {city: Chicago, debug: true}
        - {city: Chicago, note: hello}
  - text: So is the call with no city.
    turn: [{kind: result, tool: get_weather, error: invalid_arguments, holds: city is required}]
    tool: {name: get_weather, refuses: [{}, {city: null}, {city: 60601}]}
  - text: So is the unknown tool.
    turn: [{kind: result, tool: open_the_door, error: unknown_tool}]
  - text: An ordinary call is still valid.
    tool:
      name: get_weather
      probes: [{arguments: {city: Chicago}}, {arguments: {city: Oslo}}, {arguments: {city: São Paulo}}]
  - text: What shows that no code ran?
    options: [The model says so, There is no Run step for the call, The result is empty]
    answer: There is no Run step for the call
    why: The log is the evidence. A model's own account of events is not.
solution:
  tools:
    - name: get_weather
      parameters: {type: object, properties: {city: {type: string}}, required: [city], additionalProperties: false}
