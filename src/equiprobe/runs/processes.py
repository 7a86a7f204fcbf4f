"""The worker processes behind `--workers`."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from equiprobe.runs.command import Program
from equiprobe.runs.interrupts import STOP_SIGNALS

T = TypeVar("T")


class Processes(Executor):
    """A process pool that starts afresh after a worker has died, and never outlives its run."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        # Forking the run itself would copy its threads' locks, and its open store.
        self._context: Any = multiprocessing.get_context("spawn")
        if "forkserver" in multiprocessing.get_all_start_methods():
            self._context = multiprocessing.get_context("forkserver")
            self._context.set_forkserver_preload([__name__])
            # It inherits the mask. Killed by a closed terminal, it would leave tracebacks behind.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
            resource_tracker.ensure_running()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        # Only this process holds the far end, so workers notice even if it is killed outright.
        self._lifeline, self._far_end = self._context.Pipe(duplex=False)
        self._pool = self._new_pool()

    def submit(self, function: Callable[..., T], /, *arguments: Any, **named: Any) -> Future[T]:
        try:
            return self._pool.submit(function, *arguments, **named)
        except BrokenExecutor:
            self._pool.shutdown(wait=False)
            self._pool = self._new_pool()
            return self._pool.submit(function, *arguments, **named)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End the workers at once: a call that is still running is of no use to anyone."""
        # In this order, or Python 3.11's pool takes them for dead and trips over cancelled calls.
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._far_end.close()

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self._workers, self._context, _begin_work, (self._lifeline,))


def _begin_work(lifeline: Connection) -> None:
    # Ctrl-C reaches every process of the terminal, and is the run's to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in STOP_SIGNALS:
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _end)
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()


def _end_with(lifeline: Connection) -> None:
    lifeline.poll(None)
    _end()


def _end(*signalled: object) -> None:
    try:
        Program.kill_busy()
        sys.stdout.flush()
    finally:
        os._exit(0)
