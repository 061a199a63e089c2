"""Where a live agent's traces come from, and how each is tied to its trial."""
