"""Lets a run report its progress in the middle of a long computation."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
_listener: ContextVar[Callable[[], object]] = ContextVar("listener", default=lambda: None)


@contextmanager
def listening(listener: Callable[[], object]) -> Iterator[None]:
    """Have this called at every beat within the block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def beating(items: Iterable[T]) -> Iterator[T]:
    """The same items, with a beat before each."""
    beat = _listener.get()
    for item in items:
        beat()
        yield item
