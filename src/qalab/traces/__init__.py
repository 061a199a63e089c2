"""One transcript from any trace. Nothing here reads a file or the network."""
