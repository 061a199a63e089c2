"""Runs code that nobody has read, apart from the user's files, environment and network."""
