"""Holding a signal to stop back during a step that must not be left half done."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Ctrl-C, `kill` and a closed terminal. Windows lacks the last.
STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Run the handler of such a signal after the block instead of inside it.

    A signal that Python does not handle is left alone, and other threads never get one.
    """
    is_main = threading.current_thread() is threading.main_thread()
    found = {number: signal.getsignal(number) for number in STOP_SIGNALS if is_main}
    handlers = {number: handler for number, handler in found.items() if callable(handler)}
    held: dict[Any, Any] = {}
    for number in handlers:
        signal.signal(number, held.setdefault)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number, frame in held.items():
            handlers[number](number, frame)
