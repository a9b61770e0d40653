"""The daemon's HTTP server: the live page, the metrics and the probes."""

from gobot.web.server import reserve_port, serve

__all__ = ["reserve_port", "serve"]
