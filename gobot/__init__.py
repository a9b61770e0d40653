"""A daemon that plays rated Go on online servers. Every module in this package is internal."""

__version__ = "0.1.0"
