"""Drives ask and tell with a simulator in this process."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equiprobe.errors import AssumptionError, InputError
from equiprobe.learners import Dispatcher
from equiprobe.results import Progress, Result, Status
from equiprobe.runs.errors import ContradictionError, RewardError, SimulatorError

LARGEST_BATCH = 16_384
REQUESTS_AT_A_TIME = 256
PROGRESS_SECONDS = 0.1
PROFILES_NAMED = 8

Simulator = Callable[[Any, np.random.Generator], Any]


def run(
    dispatcher: Dispatcher,
    simulator: Simulator,
    batched: bool,
    progress: Callable[[Progress], object] | None,
) -> Result:
    """Answer requests until the run is done, or until Ctrl-C."""
    reporter = _Reporter(dispatcher, progress)
    try:
        reporter.report()
        while not dispatcher.done:
            if batched:
                first_id, profiles, seed = dispatcher.ask_batch(LARGEST_BATCH)
                _call(dispatcher, simulator, first_id, profiles, seed, len(profiles))
                reporter.report_if_due()
                continue
            for request_id, profile, seed in dispatcher.ask(REQUESTS_AT_A_TIME):
                _call(dispatcher, simulator, request_id, profile, seed, None)
                reporter.report_if_due()
        reporter.report()
        return dispatcher.result()
    except KeyboardInterrupt:
        return dispatcher.result_if_stopped(Status.INTERRUPTED)


def _call(
    dispatcher: Dispatcher,
    simulator: Simulator,
    first_id: int,
    profile: Any,
    seed: int,
    batch_size: int | None,
) -> None:
    try:
        returned = simulator(profile, np.random.default_rng(seed))
    except (Exception, SystemExit) as error:
        where = f"at profile {profile}" if batch_size is None else _in_batch(profile)
        message = f"the simulator failed {where}, with seed {seed}: {type(error).__name__}: {error}"
        result = dispatcher.result_if_stopped(Status.FAILED)
        raise SimulatorError(message, profile, result) from error
    try:
        dispatcher.accept(first_id, returned, batch_size)
    except InputError as error:
        result = dispatcher.result_if_stopped(Status.FAILED)
        if isinstance(error, AssumptionError):
            raise ContradictionError(str(error), profile, result.without_bounds()) from None
        raise RewardError(str(error), profile, result) from None


def _in_batch(profiles: NDArray[Any]) -> str:
    """Which row failed is unknown, and finding out would cost calls, so name the suspects."""
    distinct = list(dict.fromkeys(str(tuple(row)) for row in profiles.tolist()))
    rest = len(distinct) - PROFILES_NAMED
    named = " or ".join(distinct[:PROFILES_NAMED]) + (f" or one of {rest} more" if rest > 0 else "")
    return f"in a batch of {len(profiles)}, at profile {named}"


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

    def report_if_due(self) -> None:
        if self._progress is not None and (
            time.monotonic() >= self._due or self._dispatcher.progress().gap_bound < self._bound
        ):
            self.report()
