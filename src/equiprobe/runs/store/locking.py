"""Keeps every other user of SQLite away from a store that is being written."""

import os
import sqlite3
import struct
import sys
import time
from io import FileIO
from pathlib import Path
from weakref import WeakSet

LOCK_SECONDS = 0.5

_held: WeakSet[FileIO] = WeakSet()


def connect(file: Path, *, writing: bool) -> tuple[sqlite3.Connection, FileIO | None]:
    """A connection and, for a writer, a file that holds the lock until it is closed.

    On POSIX, a process loses SQLite's own locks as soon as any of its code closes the file, as a
    backup does. So a writer does without those, and takes a lock that SQLite's must wait for.
    """
    lock = _locked(file) if writing and sys.platform != "win32" else None
    address = file.as_uri() + ("?vfs=unix-none" if lock else "")
    connection = sqlite3.connect(
        address, LOCK_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )
    return connection, lock


def _locked(file: Path) -> FileIO:
    import fcntl

    lock, deadline = FileIO(file, "a"), time.monotonic() + LOCK_SECONDS
    _held.add(lock)
    while True:
        try:
            if sys.platform == "linux":  # where SQLite's locks would not notice a flock
                fcntl.fcntl(lock, fcntl.F_OFD_SETLK, struct.pack("h30x", fcntl.F_WRLCK))
            else:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if not isinstance(error, BlockingIOError) or time.monotonic() > deadline:
                lock.close()
                raise
            time.sleep(LOCK_SECONDS / 20)
        else:
            return lock


def _let_go() -> None:
    """A forked worker that outlives a killed run must not keep its store locked."""
    for lock in list(_held):
        lock.close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_let_go)
