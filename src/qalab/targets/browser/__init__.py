"""An agent behind a chat page, driven in Chromium."""
