"""Renderers of stored runs, and live progress."""
