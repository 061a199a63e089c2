"""promptfoo's assertions, with promptfoo's meaning."""
