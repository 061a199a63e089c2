"""Reads conversations in the formats of vendors and frameworks, for logs, traces and replies alike."""
