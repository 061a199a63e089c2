# Both prompts side by side. Each must pass the gate, so this exits 1: v1 fails, and v2 passes.
name: help-center
target:
  retriever: retrieval.py:build_prompt
  stand_in: simulation.py:complete # --model puts a real model in its place.
variants:
  prompts: [prompts/v1.md, prompts/v2.md]
knowledge_base: articles
checks: [rag_rubric]
cases: [golden.json, traps.json]
