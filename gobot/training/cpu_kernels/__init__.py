"""Layers with their gradients that make training on a CPU faster."""
