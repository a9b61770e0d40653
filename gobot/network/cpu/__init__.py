"""The kernels and fused layers that run a network on a CPU."""
