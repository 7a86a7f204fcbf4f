"""Lets a run report its progress in the middle of a long computation."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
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


def throttled(report: Callable[P, object], seconds: float) -> Callable[P, None]:
    """The same function, passed over unless this long has gone by since it last ran."""
    due = time.monotonic() + seconds

    def report_if_due(*arguments: P.args, **named: P.kwargs) -> None:
        nonlocal due
        if time.monotonic() >= due:
            report(*arguments, **named)
            due = time.monotonic() + seconds

    return report_if_due
