"""Other products' suite files, translated into ours. Each importer is an entry point."""
