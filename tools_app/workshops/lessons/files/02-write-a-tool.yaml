title: Write a tool and a strict schema
task: >-
  Make a [new tool](/tools/new/) named `find_table`. Describe it in a sentence, and give it two required parameters:
  `guests`, a whole number from 1 to 8, and `area`, either `inside` or `terrace`. Press **Save and use**, then send
  both prompts.
hint: Each row has a folded part called Constraints, with Min, Max and Choices. Separate the choices with a comma.
script:
  delay_ms: 350
  rules:
    - phrases: ["table for {guests:word}"]
      example: A table for 4 on the terrace, please.
      replies:
        - needs: find_table
          calls: [{tool: find_table, arguments: '{"guests": {{guests}}, "area": "terrace"}'}]
        - {when: ok, needs: find_table, text: "There is a table for {{guests}}. The tool said: {{result}}"}
        - {when: error, text: "I cannot seat {{guests}}: {{error.message}}."}
        - text: I have no tool named find_table yet, so all I can do is talk about tables.
    - phrases: [wedding]
      example: We are a wedding party of 40.
      replies:
        - needs: find_table
          calls: [{tool: find_table, arguments: '{"guests": 40, "area": "inside"}'}]
        - {when: ok, needs: find_table, text: "One table for 40, coming up. Should the schema have allowed that?"}
        - {when: error, text: "That is too many for one table: {{error.message}}."}
        - text: I have no tool named find_table yet.
goals:
  - text: find_table has a description and a strict schema.
    tool:
      name: find_table
      description_words: 4
      accepts:
        - {guests: 1, area: inside}
        - {guests: 2, area: terrace}
        - {guests: 3, area: inside}
        - {guests: 4, area: terrace}
        - {guests: 5, area: inside}
        - {guests: 6, area: terrace}
        - {guests: 7, area: inside}
        - {guests: 8, area: terrace}
      refuses:
        - {guests: 0, area: inside}
        - {guests: 9, area: inside}
        - {guests: 2.5, area: inside}
        - {guests: "2", area: inside}
        - {guests: 2, area: roof}
        - {guests: 2, area: outside}
        - {guests: 2, area: inside the kitchen}
        - {guests: 2, area: roof terrace}
        - {guests: 2, area: 1}
        - {guests: 2, area: null}
        - {guests: null, area: inside}
        - {guests: 2}
        - {area: inside}
        - {guests: 2, area: inside, free: true}
  - text: A table for four is found.
    turn: [{kind: result, tool: find_table, arguments: {guests: 4}}]
    tool: {name: find_table, probes: [{arguments: {guests: 4, area: terrace}}]}
  - text: The party of 40 is refused.
    turn: [{kind: result, tool: find_table, arguments: {guests: 40}, error: invalid_arguments}]
solution:
  tools:
    - name: find_table
      description: Find a free table for tonight.
      parameters:
        type: object
        properties:
          guests: {type: integer, minimum: 1, maximum: 8}
          area: {type: string, enum: [inside, terrace]}
        required: [guests, area]
        additionalProperties: false
