"""Vendors' models. A provider's module imports its SDK only when a model is opened."""
