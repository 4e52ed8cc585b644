title: The five stages
task: Ask about the weather, follow the arrows, and answer the questions.
hint: Click the prompt under the message box. Then find the step called Run, and see which lane its arrow starts in.
system: Use a tool whenever the answer depends on live data.
tools: [{like: get_weather, prompts: ["What is the weather in Seattle?"]}]
script:
  delay_ms: 600
  rules:
    - phrases: ["weather * in {city}"]
      replies:
        - calls: [{tool: get_weather, arguments: '{"city": "{{city}}"}'}]
        - {when: ok, text: "Right now in {{result.city}}: {{result.temperature}} °C and {{result.conditions}}."}
        - {when: error, text: "I could not get the weather: {{error.message}}."}
goals:
  - text: Get an answer that is built from a tool's result.
    turn: [{kind: result, tool: get_weather}, {kind: answer_reflects_result}]
  - text: Who runs the function?
    options: [The model, The model's provider, Your application]
    answer: Your application
    why: The model only proposes. That is why your app can check, refuse or ask first.
  - text: How many requests did the model get for that one answer?
    options: [One, Two, Five]
    answer: Two
    why: One led to the call, and one carried the result back.
  - text: What does the model learn about the tool?
    options: ["Its name, description and schema, and its results", Its source code too, Its name only]
    answer: Its name, description and schema, and its results
    why: So the description is all that it has to choose by.
solution: {}
