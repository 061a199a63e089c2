"""Writes pytest tests for Python functions, and scores anyone's."""
