"""Standard output and standard error."""

import io
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

LONGEST_SILENCE_SECONDS = 4.0


class _Display(io.TextIOWrapper):
    """Text for a person to watch. Work goes on if their terminal or pipe has been closed."""

    written_at = 0.0

    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream.buffer, stream.encoding, "backslashreplace", line_buffering=True)
        # Collecting the stream would close its buffer.
        self._stream = stream

    def write(self, text: str) -> int:
        self.written_at = time.monotonic()
        with suppress(OSError):
            super().write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            super().flush()


def protect_streams() -> None:
    """Let neither a closed terminal nor a name that its encoding lacks cost the user a result."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
        sys.stdout = _Display(sys.stdout) if sys.stdout.isatty() else sys.stdout
    if isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr = _Display(sys.stderr)


def reserve_stdout() -> TextIO:
    """The only way left to standard output; all else that is printed goes to standard error.

    Moving the descriptor also catches C libraries and child processes. It is never moved back,
    because their buffers may be emptied as late as the exit.
    """
    sys.stdout.flush()
    reserved = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return reserved


@contextmanager
def heartbeat() -> Iterator[None]:
    """Write a line whenever standard error has been silent for a while, whatever the cause."""
    display, started, ended = sys.stderr, time.monotonic(), threading.Event()

    def beat() -> None:
        while isinstance(display, _Display) and not ended.wait(LONGEST_SILENCE_SECONDS / 20):
            if (now := time.monotonic()) > max(
                started, display.written_at
            ) + LONGEST_SILENCE_SECONDS:
                display.write(f"Still working after {now - started:,.0f} s\n")

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
