"""Writes probes for a system prompt, from templates or by an author model."""
