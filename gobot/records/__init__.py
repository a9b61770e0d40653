"""The record of every game: an SQLite database, and an SGF file for each finished game."""
