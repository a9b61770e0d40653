"""Capturing races of large chains, which are read before each search so that no network is fooled."""
