"""Shared memory, the worker and evaluator processes, and the asyncio interface to them."""
