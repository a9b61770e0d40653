"""Structured logging: its fields, its formats and a handler that never blocks."""
