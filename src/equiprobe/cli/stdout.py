"""Keeping standard output for JSON alone."""

import os
import sys
from typing import TextIO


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
