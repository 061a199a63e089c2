"""Writes a better prompt from what failed: by an author model, or from a library of repairs."""
