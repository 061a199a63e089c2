"""Measures whether a suite notices damage to the replies and documents that pass it."""
