"""The web app: pages and routes over the store and the labs."""
