"""Ask and tell: hands out a method's requests, and feeds it their outcomes in the order asked."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from equiprobe.arrays import Ints
from equiprobe.errors import AssumptionError, InputError
from equiprobe.games.validation import as_count
from equiprobe.learners.method import Goal, Method
from equiprobe.results import Progress, Result, Status

# Seeds stay exact in languages whose only numbers are doubles.
SEED_LIMIT = 2**53
SEED_STREAM = 0
# Planning ahead is planning blind, so it never runs further than this share of the calls so far.
LARGEST_LAG = 0.15


class Request(NamedTuple):
    """One call to make: play `profile`, with all of its randomness drawn from `seed`."""

    id: int
    profile: Any
    seed: int

    def rng(self) -> np.random.Generator:
        """The generator that `learn` would pass to the simulator."""
        return np.random.default_rng(self.seed)


class Batch(NamedTuple):
    """Consecutive requests, to be played in one call of a batched simulator."""

    first_id: int
    profiles: NDArray[Any]
    seed: int


@dataclass
class _Round:
    first_id: int
    decisions: Ints
    seeds: NDArray[np.int64]
    told: bytearray
    outcomes: NDArray[Any] | None = None

    @property
    def stop(self) -> int:
        return self.first_id + len(self.decisions)


class Dispatcher:
    """Runs a method by ask and tell.

    The method sees outcomes only at fixed points: a little before the end of each round, where
    the next round is planned so that workers need not wait, and at the end. So what is asked
    depends on neither the order nor the time of arrival.
    """

    def __init__(self, method: Method, goal: Goal) -> None:
        self._method = method
        self._goal = goal
        self._rounds: deque[_Round] = deque()
        # Counts of requests: absorbed <= unbroken (told, no gap) <= calls <= asked <= planned.
        self._planned = self._asked = self._calls = self._unbroken = self._absorbed = 0
        # The count absorbed at which to plan next, or None once planning is over.
        self._plan_at: int | None = 0
        self._forecast_at = 0
        self._failed = False
        self._contradicted = False
        self._advance()

    @property
    def done(self) -> bool:
        """Whether the run is over: nothing more will be asked, and nothing is awaited."""
        return self._failed or (self._plan_at is None and self._absorbed == self._planned)

    def ask(self, limit: int | None = None) -> list[Request]:
        """New requests, at most `limit`. The list is empty while earlier ones must come first."""
        room = self._room(limit)
        requests: list[Request] = []
        while len(requests) < room:
            current, span = self._take(room - len(requests))
            requests += self._requests(current, np.arange(span.start, span.stop))
        return requests

    def tell(self, request: Request | int, rewards: Any) -> None:
        """Report what a request, or the request with this id, returned. Any order will do.

        Rewards that are refused leave the request open.
        """
        request_id = request.id if isinstance(request, Request) else request
        if isinstance(request, Request):
            current, place = self._find_open(request.id)
            if current.seeds[place] != request.seed:
                raise InputError(f"request {request.id} comes from another learner")
        self.accept(as_count(request_id, "a request's id", least=0), rewards, None)

    def pending(self) -> list[Request]:
        """The requests that were asked and not yet told, to send again if they were lost."""
        requests: list[Request] = []
        for current in self._rounds:
            untold = np.flatnonzero(~np.frombuffer(current.told, dtype=bool))
            requests += self._requests(current, untold[current.first_id + untold < self._asked])
        return requests

    def progress(self) -> Progress:
        """The calls made, the bound so far and a forecast of the calls left."""
        left = self._method.calls_left
        if self._method.verdict is not None:
            left = self._planned - self._calls
        elif left is not None:
            left = max(left - (self._calls - self._forecast_at), self._planned - self._calls)
        return Progress(self._calls, self._method.gap_bound, self._goal.epsilon, left)

    def result(self) -> Result:
        """The best policy so far, with an honest bound. It may be taken at any time."""
        ending = Status.FAILED if self._failed else self._method.verdict or Status.BUDGET
        return self.result_if_stopped(ending if self.done else Status.RUNNING)

    def result_if_stopped(self, status: Status) -> Result:
        """The result, for a run that ends now for this reason."""
        result = self._method.result(self._calls, status)
        if self._contradicted:
            return result.without_bounds()
        settled = result.status in (Status.CERTIFIED, Status.REFUTED)
        return replace(result, calls_left=0 if settled else self.progress().calls_left)

    def ask_batch(self, limit: int) -> Batch:
        """The next requests as one batch. All earlier ones must have been told."""
        current, span = self._take(self._room(limit))
        profiles = self._method.batch(current.decisions[span])
        return Batch(current.first_id + span.start, profiles, int(current.seeds[span.start]))

    def accept(self, first_id: int, returned: Any, batch_size: int | None) -> None:
        """Take what the simulator returned for one request, or for a batch from this id on."""
        count, batched = batch_size or 1, batch_size is not None
        current, place = self._find_open(first_id)
        span = slice(place, place + count)
        outcomes = self._method.read(current.decisions[span], returned, batched)
        if current.outcomes is None:
            current.outcomes = np.empty((len(current.told), *outcomes.shape[1:]), outcomes.dtype)
        current.outcomes[span] = outcomes
        current.told[span] = b"\1" * count
        self._calls += count
        if first_id == self._unbroken and not self._failed:
            # A step that fails half way cannot be taken again without counting a sample twice.
            self._failed = True
            self._advance()
            self._failed = False

    def _room(self, limit: int | None) -> int:
        room = 0 if self._failed else self._planned - self._asked
        if self._goal.max_in_flight is not None:
            room = min(room, self._goal.max_in_flight - (self._asked - self._calls))
        return room if limit is None else min(room, as_count(limit, "limit", least=0))

    def _take(self, limit: int) -> tuple[_Round, slice]:
        current = next(later for later in self._rounds if later.stop > self._asked)
        start = self._asked - current.first_id
        self._asked = min(self._asked + limit, current.stop)
        return current, slice(start, self._asked - current.first_id)

    def _requests(self, current: _Round, places: Ints) -> list[Request]:
        ids, seeds = (current.first_id + places).tolist(), current.seeds[places].tolist()
        return list(map(Request, ids, self._method.inputs(current.decisions[places]), seeds))

    def _find_open(self, request_id: int) -> tuple[_Round, int]:
        if request_id >= self._asked:
            raise InputError(f"request {request_id} has not been asked")
        current = next((each for each in self._rounds if each.stop > request_id), None)
        place = -1 if current is None else request_id - current.first_id
        if current is None or place < 0 or current.told[place]:
            raise InputError(f"request {request_id} has been told already")
        return current, place

    def _advance(self) -> None:
        """Do everything that the outcomes told so far, without a gap, allow."""
        for current in self._rounds:
            if current.first_id <= self._unbroken < current.stop:
                gap = current.told.find(0, self._unbroken - current.first_id)
                self._unbroken = current.stop if gap < 0 else current.first_id + gap
        while True:
            if self._plan_at == self._absorbed:
                self._plan()
                continue
            if not self._rounds:
                return
            oldest = self._rounds[0]
            stop = oldest.stop if self._plan_at is None else min(oldest.stop, self._plan_at)
            if stop > self._unbroken or oldest.outcomes is None:
                return
            span = slice(self._absorbed - oldest.first_id, stop - oldest.first_id)
            try:
                self._method.absorb(oldest.outcomes[span])
            except AssumptionError:
                self._contradicted = True
                raise
            self._absorbed = stop
            if stop == oldest.stop:
                self._rounds.popleft()

    def _plan(self) -> None:
        goal, method = self._goal, self._method
        left = None if goal.budget is None else goal.budget - self._planned
        # Calls differ in length, so an outcome can trail its turn by more than those in flight.
        lag = min(2 * ((goal.max_in_flight or 1) - 1), int(LARGEST_LAG * self._planned))
        decisions = np.zeros(0, dtype=np.intp)
        if method.verdict is None and left != 0:
            decisions, self._forecast_at = method.plan(lag + 1, left), self._planned
        if not len(decisions):
            self._plan_at = self._planned if self._absorbed < self._planned else None
            return
        rng = goal.rng(method.purpose, SEED_STREAM, self._planned)
        seeds = rng.integers(SEED_LIMIT, size=len(decisions))
        self._rounds.append(_Round(self._planned, decisions, seeds, bytearray(len(seeds))))
        self._planned += len(decisions)
        self._plan_at = max(self._planned - lag, self._absorbed)
