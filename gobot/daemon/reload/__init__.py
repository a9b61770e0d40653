"""Applying new settings to a running daemon."""
