"""The daemon's HTTP server: the live page, the metrics and the probes."""

from gobot.web.server import serve

__all__ = ["serve"]
