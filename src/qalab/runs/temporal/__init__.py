"""Plays a run's trials on many machines, through Temporal."""
