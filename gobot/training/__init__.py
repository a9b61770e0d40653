"""Data sets and the training stages."""
