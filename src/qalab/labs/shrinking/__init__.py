"""Confirms a failure, and cuts its input down to the least that still fails the same way."""
