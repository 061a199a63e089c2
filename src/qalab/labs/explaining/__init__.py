"""A written analysis of a run by a model, of which only what the evidence holds is kept."""
