"""Gets a simulator to workers: by value, so that closures travel, and once where it is large.

An executor that runs jobs in this process never pickles them, and gets the objects themselves.
"""

import itertools
import os
import pickle
import threading
import uuid
from collections import OrderedDict, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from equiprobe.core.sampled import Simulator
from equiprobe.runs.calls import Call, play_watched
from equiprobe.runs.generators import Generators

# Bytes that cost less to send with every call than to have a worker ask for.
SMALL = 8192
# The simulator, and the plans of the rounds that are out.
KEPT = 16

_unpacked: OrderedDict[str | None, Any] = OrderedDict()
_visits: OrderedDict[str, "_Visit"] = OrderedDict()
_unpacking = threading.Lock()
# A fork inherits this, and another computer may use the same process id, so it takes both.
_IMPORT = uuid.uuid4().hex


class Missing:
    """What a worker returns, without playing, if a job names something that it has not seen."""


class Performance:
    """What a call returned, whether it drew from `rng`, and how many its thread made before it."""

    def __init__(self, returned: Any, drew: bool, turn: int) -> None:
        self.returned, self.drew, self.turn = returned, drew, turn


class _Visit:
    """What one process keeps for one run. In the user's own, no generator is touched."""

    def __init__(self, home: tuple[str, int]) -> None:
        self.is_abandoned = False
        self._turns: defaultdict[int, Iterator[int]] = defaultdict(itertools.count)
        self._is_home = home == (_IMPORT, os.getpid())
        self._generators: Generators | None = None

    def play(self, simulator: Simulator, played: Any, seed: int) -> Performance:
        def call() -> tuple[Any, bool]:
            # A simulator may write over its batch, which another attempt would need again.
            own = played.copy() if isinstance(played, np.ndarray) else played
            return play_watched(simulator, own, seed)

        with _unpacking:
            if self._generators is None and not self._is_home:
                self._generators = Generators()
        returned, drew = call() if self._generators is None else self._generators.apart(call)
        return Performance(returned, drew, next(self._turns[threading.get_ident()]))


class Run(NamedTuple):
    """Names a run, and the process that it is in."""

    key: str
    home: tuple[str, int]


def _visit(run: Run) -> _Visit:
    with _unpacking:
        _visits[run.key] = visit = _visits.pop(run.key, None) or _Visit(run.home)
        if len(_visits) > KEPT:
            _visits.popitem(last=False)
        return visit


class _Parcel:
    """Something that is pickled at most once, and that workers keep by its key."""

    def __init__(self, content: Any) -> None:
        self.content, self.key, self.is_new = content, uuid.uuid4().hex, True

    @cached_property
    def pickled(self) -> bytes:
        pickled: bytes = cloudpickle.dumps(self.content)
        return pickled


class _Arrival(NamedTuple):
    """A parcel at a worker. Without a key, it is of use for one call only."""

    key: str | None
    pickled: bytes | None

    def open(self) -> Any:
        with _unpacking:
            if self.key in _unpacked:
                _unpacked.move_to_end(self.key)
                return _unpacked[self.key]
            if self.pickled is None:
                return Missing()
            content = pickle.loads(self.pickled)
            if self.key is not None:
                _unpacked[self.key] = content
                if len(_unpacked) > KEPT:
                    _unpacked.popitem(last=False)
            return content


class _Enclosure:
    """A part of a job, which turns into an `_Arrival` if it is pickled."""

    def __init__(self, content: Any, parcel: _Parcel | None = None, in_full: bool = True) -> None:
        self._content, self._parcel, self._in_full = content, parcel, in_full

    def open(self) -> Any:
        return self._content

    def __reduce__(self) -> tuple[Any, ...]:
        if self._parcel is None:
            return _Arrival, (None, cloudpickle.dumps(self._content))
        pickled = self._parcel.pickled
        is_sent = self._in_full or len(pickled) <= SMALL
        return _Arrival, (self._parcel.key, pickled if is_sent else None)


class Job:
    """One attempt at a call. It is no tuple, since Dask would look inside one."""

    def __init__(self, run: Run, simulator: _Enclosure, played: _Enclosure, seed: int) -> None:
        self.run, self.simulator, self.played, self.seed = run, simulator, played, seed
        # Dask may answer a job that equals an earlier one from memory, failure and all.
        self.name = uuid.uuid4().int


def perform(job: Job) -> Performance | Missing:
    """Make the call, unless something is missing or the run has been abandoned."""
    if (visit := _visit(job.run)).is_abandoned:
        return Missing()
    simulator, played = job.simulator.open(), job.played.open()
    if isinstance(simulator, Missing) or isinstance(played, Missing):
        return Missing()
    return visit.play(simulator, played, job.seed)


def abandon(run: Run) -> None:
    """Have this process begin no more of a run's calls."""
    _visit(run).is_abandoned = True


class Shipper:
    """Makes the jobs of one run."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = _Parcel(simulator)
        self.run = Run(self._simulator.key, (_IMPORT, os.getpid()))
        self._plans: dict[int, _Parcel] = {}

    def job(self, call: Call, in_full: bool) -> Job:
        """A job that names large things by key, unless they are new or are wanted `in_full`."""
        played = call.played
        if isinstance(played, tuple | str | int | float | np.ndarray):
            enclosure = _Enclosure(played)
        else:
            # Any other input, such as the plan of an episode, serves many calls.
            if id(played) not in self._plans:
                self._plans[id(played)] = _Parcel(played)
            enclosure = _enclose(self._plans[id(played)], in_full)
            if len(self._plans) > KEPT:
                del self._plans[next(iter(self._plans))]
        return Job(self.run, _enclose(self._simulator, in_full), enclosure, call.seed)


def _enclose(parcel: _Parcel, in_full: bool) -> _Enclosure:
    in_full, parcel.is_new = in_full or parcel.is_new, False
    return _Enclosure(parcel.content, parcel, in_full)
