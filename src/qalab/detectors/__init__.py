"""Answers narrow questions about a text: by rules, then by a local model, then by the judge."""
