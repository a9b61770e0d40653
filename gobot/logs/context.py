"""The account and game that the running task works for, which are added to every log line."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

LOG_FIELDS: ContextVar[Mapping[str, str]] = ContextVar("log_fields", default=MappingProxyType({}))


@contextmanager
def log_context(**fields: str) -> Iterator[None]:
    """Add fields to what is logged inside the block, and by the tasks that are started there."""
    token = LOG_FIELDS.set({**LOG_FIELDS.get(), **fields})
    try:
        yield
    finally:
        LOG_FIELDS.reset(token)
