"""The game: board, rules, scoring, clocks and records. Nothing here does I/O."""
