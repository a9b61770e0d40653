"""Turning a position and a clock into a move."""
