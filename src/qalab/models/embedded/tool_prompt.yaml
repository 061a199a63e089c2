# The listing opens the system message: cases differ at its end, and only a shared start can be reused.
listing: |-
  You can call these tools:
  {tools}

  Answer in JSON. To talk to the user: {{"reply": "your words"}}
  Only when the request needs a tool: {{"call": "tool_name", "arguments": {{...}}}}
tool: "- {name}({parameters}): {description}"
result: "Result of {name}: {result}"
