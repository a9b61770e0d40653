"""Torch modules, model files and the back end that runs them."""
