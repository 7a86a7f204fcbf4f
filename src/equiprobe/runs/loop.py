"""Drives ask and tell with a simulator, in this process or on an executor."""

import time
from collections.abc import Callable
from concurrent.futures import Executor

import numpy as np

from equiprobe.core.heartbeat import listening
from equiprobe.core.results import Progress, Result, Status
from equiprobe.engine.dispatcher import Dispatcher
from equiprobe.runs.calls import Call, Simulator, deliver, failure, next_calls, play_watched
from equiprobe.runs.errors import StoreError
from equiprobe.runs.spread import Spread

REQUESTS_AT_A_TIME = 256
PROGRESS_SECONDS = 0.1


def run(
    dispatcher: Dispatcher,
    simulator: Simulator,
    batched: bool,
    progress: Callable[[Progress], object] | None,
    executor: Executor | None = None,
    retries: int = 0,
) -> Result:
    """Answer requests until the run is done, or until Ctrl-C."""
    reporter = _Reporter(dispatcher, progress)
    try:
        with listening(reporter.report_if_late):
            reporter.report()
            if executor is not None:
                with Spread(dispatcher, simulator, batched, executor, retries) as spread:
                    while not dispatcher.done:
                        spread.step(PROGRESS_SECONDS)
                        reporter.report_if_due()
            while not dispatcher.done:
                for call in next_calls(dispatcher, batched, REQUESTS_AT_A_TIME):
                    _call_here(dispatcher, simulator, call, retries)
                    reporter.report_if_due()
            reporter.report()
            return dispatcher.result()
    except KeyboardInterrupt:
        return dispatcher.result_if_stopped(Status.INTERRUPTED)
    except StoreError as error:
        error.result = dispatcher.result_if_stopped(Status.INTERRUPTED)
        raise


def _call_here(dispatcher: Dispatcher, simulator: Simulator, call: Call, retries: int) -> None:
    for left in range(retries, -1, -1):
        # A simulator may have written over its batch before it failed.
        played = call.played.copy() if left and call.batch_size else call.played
        try:
            if dispatcher.is_watching:
                returned, drew = play_watched(simulator, played, call.seed)
                dispatcher.witness(call.first_id, drew)
            else:
                returned = simulator(played, np.random.default_rng(call.seed))
        except (Exception, SystemExit) as error:
            if not left:
                raise failure(dispatcher, call, error) from error
        else:
            deliver(dispatcher, call, returned)
            return


class _Reporter:
    """Passes on progress whenever the bound falls, and now and then in between."""

    def __init__(
        self, dispatcher: Dispatcher, progress: Callable[[Progress], object] | None
    ) -> None:
        self._dispatcher = dispatcher
        self._progress = progress
        self._due = 0.0
        self._bound = np.inf

    def report(self) -> None:
        if self._progress is not None:
            now = self._dispatcher.progress()
            self._progress(now)
            self._due, self._bound = time.monotonic() + PROGRESS_SECONDS, now.gap_bound

    def report_if_late(self) -> None:
        """Break a silence while the method plans, or draws up the result."""
        if time.monotonic() >= self._due + 1:
            self.report()

    def report_if_due(self) -> None:
        if self._progress is not None and (
            time.monotonic() >= self._due or self._dispatcher.progress().gap_bound < self._bound
        ):
            self.report()
