"""A run on workers: the side that gives the orders, and the side that carries them out."""
