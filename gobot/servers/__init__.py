"""One client for each server."""
