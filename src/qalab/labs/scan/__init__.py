"""The scan: recorded conversations, held to checks that need no reference, and their faults grouped by cause."""
