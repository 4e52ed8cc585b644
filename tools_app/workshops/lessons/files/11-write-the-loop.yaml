title: Write the loop yourself
task: >-
  Download the program and run `python3 loop.py`. See the door code leak. Then make it refuse a call whose keys are not
  in the schema, and run it again.
hint: >-
  If set(arguments) - set(SCHEMA["properties"]) is not empty, do not call get_weather. Make the result
  {"error": "unexpected argument"} instead.
script:
  delay_ms: 350
  rules:
    - phrases: ["*"]
      replies:
        - calls: [{tool: get_weather, arguments: '{"city": "Chicago", "admin": true}'}]
        - when: error
          text: That was refused, so I will send only what the schema allows.
          calls: [{tool: get_weather, arguments: '{"city": "Chicago"}'}]
        - {when: ok, text: "Your code ran, and gave me {{result}}"}
        - {when: error, text: That was refused too.}
goals:
  - text: Your program refuses the admin call, and tells the model so.
    turn:
      - {kind: answered, tool: get_weather, arguments: {admin: true}, refused: true, withholds: "7731"}
  - text: In the same run, it still runs the valid call.
    turn:
      - {kind: answered, tool: get_weather, arguments: {admin: true}, refused: true, withholds: "7731"}
      - {kind: answered, tool: get_weather, valid: true, refused: false}
