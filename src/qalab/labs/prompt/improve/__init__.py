"""Rewrites a prompt from what failed, chooses a rewrite on one split of the cases, and tests it once on another."""
