"""`gobot bench`: the engine's benchmarks and the daemon's load tests."""
