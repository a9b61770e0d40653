"""Following and playing one game on OGS."""
