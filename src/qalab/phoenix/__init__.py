"""The link to Arize Phoenix."""
