"""What the daemon does with games that are over: following its ranks, and reviewing in idle time."""
