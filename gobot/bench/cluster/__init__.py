"""A real Ray cluster on this machine, and the benchmark of `engine.cluster`."""
