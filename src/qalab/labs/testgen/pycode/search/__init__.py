"""Finds inputs that reach a function's branches and kill its mutants. All but `finder` runs in the sandbox."""
