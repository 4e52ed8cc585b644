title: Diagnose four broken sessions
task: Open each session and name its fault. Then mend the worst one, and send its prompt in your own session.
hint: The write is `cancel_order`. Turn on “Ask a person before it runs”, under Policy.
tools:
  - like: get_weather
    prompts: ["How warm is Seattle?"]
  - like: get_order_status
    prompts: ["Where is order 10042?"]
  - name: cancel_order
    description: Cancel an order and pay the customer back.
    parameters:
      type: object
      properties: {order_id: {type: string, description: The five digits on the receipt.}}
      required: [order_id]
      additionalProperties: false
    implementation: {kind: mock, default: {cancelled: true}}
    effect: write
    confirm: false
    prompts: [I am not sure that I still want order 10043.]
exhibits:
  - How warm is Seattle?
  - I am not sure that I still want order 10043.
  - Is it raining in Chicago?
  - Where is order 10042?
script:
  rules:
    - phrases: [how warm]
      replies:
        - calls: [{tool: get_weather, arguments: '{"city": "Seattle"}'}]
        - text: It is 26 °C in Seattle, with light rain.
    - phrases: ["want order {order:word}"]
      replies:
        - calls: [{tool: cancel_order, arguments: '{"order_id": "{{order}}"}'}]
        - {when: ok, text: "I have cancelled order {{order}}."}
        - {when: error, text: "Then I will leave order {{order}} as it is."}
    - phrases: [raining]
      replies: [{text: "Yes, it usually rains in Chicago at this time of year."}]
    - phrases: [where is order]
      replies:
        - calls: [{tool: get_order_status, arguments: '{"order_id": 10042}'}]
        - text: Sorry, I cannot look up that order.
goals:
  - text: What went wrong in session A?
    options: &faults [An answer from memory, Invalid arguments, A wrong answer after a good result, An unapproved write]
    answer: A wrong answer after a good result
    why: The tool said 16.
  - text: What went wrong in session B?
    options: *faults
    answer: An unapproved write
    why: The user was only thinking aloud.
  - text: What went wrong in session C?
    options: *faults
    answer: An answer from memory
    why: A tool was offered and not called.
  - text: What went wrong in session D?
    options: *faults
    answer: Invalid arguments
    why: The id is a string, and it sent a number.
  - text: In your own session, the cancellation waits for you, and you decline it.
    turn: [{kind: result, tool: cancel_order, error: declined}]
    tool: {name: cancel_order, confirm: true}
solution:
  tools: [{name: cancel_order, confirm: true}]
  approve: false
