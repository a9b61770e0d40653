"""An outside GTP engine, run as a child process and used as a player."""
