from tests.support.embedded import entailer, tiny_model

__all__ = ["entailer", "tiny_model"]
