"""The client for CGOS, the Computer Go Server."""
