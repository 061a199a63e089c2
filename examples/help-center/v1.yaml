name: help-center
target:
  retriever: retrieval.py:build_prompt
  stand_in: simulation.py:complete
  system_prompt_file: prompts/v1.md
knowledge_base: articles
checks: [rag_rubric]
cases: [golden.json, traps.json]
