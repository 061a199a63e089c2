"""What a run's calls share: the budget, HTTP, threads, the log, redaction and users' code."""
