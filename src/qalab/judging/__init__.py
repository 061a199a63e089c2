"""The model judge and its exam."""
