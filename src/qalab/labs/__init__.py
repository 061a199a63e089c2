"""The jobs that users ask for, each composed from the common pipeline."""
