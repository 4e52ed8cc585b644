title: Write the loop yourself
task: >-
  Download the program and run `python3 loop.py`. See the door code leak. Then make it refuse a call whose keys are not
  in the schema, and run it again.
hint: |
  Check before you run. In place of the line that calls `get_weather`, write:

  ```
  extra = set(arguments) - set(SCHEMA["properties"])
  result = {"error": "unexpected argument"} if extra else get_weather(**arguments)
  ```
script:
  delay_ms: 350
  rules:
    - phrases: ["*"]
      replies:
        - calls: [{tool: get_weather, arguments: '{"city": "Chicago", "admin": true}'}]
        - when: error
          text: That was refused, so I will try another key.
          calls: [{tool: get_weather, arguments: '{"city": "Chicago", "verbose": 2}'}]
        - when: error
          text: That was refused, so I will send only what the schema allows.
          calls: [{tool: get_weather, arguments: '{"city": "Chicago"}'}]
        - {when: ok, text: "Your code ran, and gave me {{result}}"}
        - {when: error, text: That was refused too.}
goals:
  - text: Your program refuses the admin call, and tells the model so.
    turn:
      - &admin {kind: answered, tool: get_weather, arguments: {admin: true}, refused: true, withholds: "7731"}
  - text: In the same run, it refuses any other key that is not in the schema.
    turn:
      - *admin
      - &other {kind: answered, tool: get_weather, arguments: {verbose: 2}, refused: true}
  - text: "It runs the valid call, and has not run the refused ones: the function counts one run."
    turn:
      - *admin
      - *other
      - {kind: answered, tool: get_weather, valid: true, refused: false, gives: {runs: 1}}
solution:
  code:
    get_weather(**arguments): >-
      {"error": "unexpected argument"} if set(arguments) - set(SCHEMA["properties"]) else get_weather(**arguments)
