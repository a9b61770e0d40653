"""Benchmarks of the engine, and load tests of the daemon."""
