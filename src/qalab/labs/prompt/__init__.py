"""The prompt lab: probes that find where a system prompt breaks, and the search for a better one."""
