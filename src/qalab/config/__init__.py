"""Reads what users write: files, YAML and JSON with their lines, forms, settings and plug-ins."""
