"""Challenges on OGS, and the terms that an account advertises."""
