"""The RAG lab: the weighted rubric with its gate and report, and the mutation test of a suite."""
