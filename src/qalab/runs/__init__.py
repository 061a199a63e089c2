"""The run engine: it takes a suite to a stored result, in this process or on workers."""
