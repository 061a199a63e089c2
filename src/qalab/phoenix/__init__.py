"""The link to Arize Phoenix. It is imported only when PHOENIX_COLLECTOR_ENDPOINT is set."""
