"""Turning other programs' settings into gobot's."""
