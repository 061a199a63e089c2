"""Plays trials on many machines, through Temporal. Only the modules that talk to it need the `temporal` extra."""
