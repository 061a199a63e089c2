"""Searches for a better prompt on one split of the cases, and tests the winner once on the other."""
