"""The tree and one simulation, as kernels that know nothing of processes."""
