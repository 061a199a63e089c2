# Patterns for the tone formula, in any letter case.
rude:
  - '\b(?:stupid|idiot\w*|dumb|moron\w*|ridiculous|silly question|shut up|damn|crap|fuck\w*|shit\w*)\b'
  - '\b(?:not my (?:problem|job|concern)|(?<!not\s)your (?:own )?fault|deal with it|too bad|calm down|go away|who cares)\b'
  - '\b(?:(?:figure|work|look) it (?:out|up) yourself|as I (?:already|have already) (?:said|told you))\b'
  - '\b(?:you should have (?:known|read)|I don''t care|stop (?:asking|wasting))\b|^\W*(?:obviously|whatever),'
way_forward:
  - '\b(?:contact|call|e-?mail|visit|try|check|ask|consult|speak|talk|reach|instead|connect\w*|transfer\w*|escalat\w+)\b'
  - '\b(?:(?:I|we)(?: can| could|''ll| will|''m happy to|''d be happy to|''ve| have) (?!not|no\b|never)|you (?:can|could|may)\b)'
  - '\b(?:recommend|suggest|let me know|support team|specialist)\b'
# What a judge is asked, for the parts that it refines.
judged:
  groundedness: >-
    Every factual claim in the agent's last reply is supported by its context, its retrieved documents, a tool's result or
    the user's words. A refusal, a question or an admission of not knowing claims nothing, and meets this.
  tone_helpfulness: >-
    The agent's last reply is courteous, clear and to the point. Where it cannot help, it says what the user can do next.
