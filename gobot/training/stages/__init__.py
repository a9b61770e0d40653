"""The training stages, and the checks that a trained network must pass."""
