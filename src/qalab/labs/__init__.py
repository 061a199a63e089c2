"""The labs that have code of their own, each composed from the common pipeline.

The deployed-agent lab has none: it is `runs/`, `targets/` and `observers/`.
"""
