"""Clients for chat and entailment models."""
