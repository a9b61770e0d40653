"""Benchmarks: gobot, and a peer on the same positions in the same run."""
