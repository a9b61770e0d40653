"""Evaluators on a Ray cluster. Only `driver.py` and `nodes.py` import Ray, in a process of their own."""
