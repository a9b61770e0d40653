"""Patterns, the rollout and tree policies, and the playout."""
