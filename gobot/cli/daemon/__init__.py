"""The commands that run, check and control the daemon."""
