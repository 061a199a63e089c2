"""Python functions and their pytest tests: reading, mutating, measuring and writing them."""
