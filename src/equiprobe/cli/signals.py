"""`kill` and a closed terminal end the command as Ctrl-C does."""

import math
import os
import signal
import time

# One event often sends several signals: `timeout` sends two, as do a terminal and its shell.
REPEAT_SECONDS = 10.0


def interrupt_on_termination() -> None:
    """Raise KeyboardInterrupt on SIGTERM and SIGHUP, unless they are ignored, as under nohup."""
    command, raised_at = os.getpid(), -math.inf

    def interrupt(number: int, frame: object) -> None:
        nonlocal raised_at
        if os.getpid() != command:  # a simulator's fork, which must end as it usually does
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        elif time.monotonic() > raised_at + REPEAT_SECONDS:
            raised_at = time.monotonic()
            raise KeyboardInterrupt

    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, interrupt)
