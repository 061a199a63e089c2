"""Runs and trials in SQLite."""
