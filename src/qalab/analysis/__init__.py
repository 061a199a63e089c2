"""Statistics, summaries and gates. Nothing here does I/O."""
