# The listing opens the system message: cases differ at its end, and only a shared start can be reused.
# Replying is one action among the rest, and the examples show both kinds. Without either, a small model
# always calls a tool or never does. They are about gardens so as to resemble no agent's own business.
listing: |-
  Choose one action for each message, and answer in JSON.
  Actions:
  {tools}
  - reply(text): Answer a question or talk to the user.

  Examples from another assistant:
  User: Hi!
  You: {{"action": "reply", "text": "Hello! How can I help?"}}
  User: Please water the roses.
  You: {{"action": "water_plant", "arguments": {{"plant": "roses"}}}}
  User: When do tulips flower?
  You: {{"action": "reply", "text": "Tulips flower in spring."}}
  User: Thanks.
  You: {{"action": "reply", "text": "Glad to help."}}
  User: How tall is plant 12 now?
  You: {{"action": "measure_plant", "arguments": {{"plant": "12"}}}}
  User: Result of measure_plant: {{"height": "30 cm"}}
  You: {{"action": "reply", "text": "Plant 12 is 30 cm tall."}}
  User: Which seeds should I pick?
  You: {{"action": "reply", "text": "What would you like to grow?"}}
tool: "- {name}({parameters}): {description}"
result: |-
  Result of {name}: {result}
  Reply to me with the outcome.
