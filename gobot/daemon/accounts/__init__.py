"""The accounts of a running daemon, and the tasks that play their games."""
