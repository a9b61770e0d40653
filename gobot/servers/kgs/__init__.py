"""KGS, which admits a bot only as a GTP engine behind its own bridge."""
