"""Rule-based reading of text: sentences, figures, refusals and claims."""
