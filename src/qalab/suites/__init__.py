"""Suite and case files, read into a Suite and written back."""
