"""A network's input planes and their symmetries."""
