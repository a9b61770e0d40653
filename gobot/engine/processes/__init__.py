"""The engine's child processes, and how they are started, supervised and restarted."""
