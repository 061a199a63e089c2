"""Environments: the tools and the state that an agent works on, fresh for each trial."""
