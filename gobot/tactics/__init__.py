"""Reading: ladders, captures, escapes and nakade."""
