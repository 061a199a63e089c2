"""How to edit each vendor's requests and responses. What they say is read by `qalab.messages`."""
