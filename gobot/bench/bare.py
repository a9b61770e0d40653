"""A network's rate outside any search, and the rate that the processor's matrix products would allow."""

import time
from collections import deque

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from gobot.bench.agreement import ROUNDS
from gobot.bench.products import product_gflops
from gobot.features.planes import GLOBALS
from gobot.features.samples import sample_inputs
from gobot.network.backend import Backend
from gobot.network.modules import Network

MATRIX_SIDE, PRODUCTS = 1536, 3


def bare_rate(backend: Backend, size: int, seconds: float) -> float:
    """Return the evaluations a second of full batches run back to back, with every lane busy."""
    runner = backend.runner
    inputs = (size, *sample_inputs(size, runner.batch), np.zeros(runner.batch, np.int64))
    for _ in range(ROUNDS if runner.lanes > 1 else 1):  # The first runs allocate, or capture a GPU's graphs.
        backend.start(*inputs)()
    running = deque(backend.start(*inputs) for _ in range(runner.lanes))
    batches, started = 0, time.monotonic()
    while (took := time.monotonic() - started) < seconds:
        running.popleft()()
        running.append(backend.start(*inputs))
        batches += 1
    return batches * runner.batch / took


def gflop_of(network: Network, size: int) -> float:
    """Return the billions of operations in one position's products and direct convolutions."""
    # Torch counts attention only in its plain form.
    with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        network(torch.ones(1, size, size, dtype=torch.int32), torch.zeros(1, GLOBALS))
    return counter.get_total_flops() / 1e9


def matmul_gflops() -> float:
    """Return the best rate of large float32 products, by torch or numpy, in a second of one core's time."""
    matrix = torch.rand(MATRIX_SIDE, MATRIX_SIDE)
    return max(product_gflops(each, PRODUCTS, time.process_time) for each in (matrix, matrix.numpy()))
