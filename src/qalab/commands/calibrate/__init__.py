"""Measures a judge, or any check, against labels."""
