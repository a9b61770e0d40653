"""Replaying a transcript against the OGS client."""
