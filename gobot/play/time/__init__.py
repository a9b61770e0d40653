"""Time management: a move's budget, stopping early and pacing."""
