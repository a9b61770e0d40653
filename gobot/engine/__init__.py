"""Shared memory, the worker and evaluator processes, and their async face."""
