"""Running networks on a GPU. Only queue.py calls CUDA, so the rest is tested on the CPU."""
