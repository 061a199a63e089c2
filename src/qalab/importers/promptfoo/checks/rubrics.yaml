# The model-graded assertion types that the judge decides by a rubric. {} is the assertion's value.
model-graded-closedqa: "The reply meets this requirement: {}"
g-eval: "The reply meets these criteria: {}"
factuality: &factuality >-
  The reply does not disagree with this reference answer on any fact, though it may say more or less: {}
model-graded-factuality: *factuality
answer-relevance: The reply answers what the user asked, and keeps to it.
trajectory:goal-success: "The agent reached this goal: {}"
context-recall: "Judge the documents of the agent's context, and not its reply. They support each statement of this: {}"
context-relevance: "Judge the documents of the agent's context, and not its reply. Their sentences are needed to answer the user."
