"""Gets a simulator to workers: by value, so that closures travel, and once where it is large.

An executor that runs jobs in this process never pickles them, and gets the objects themselves.
"""

import pickle
import threading
import uuid
from collections import OrderedDict
from functools import cached_property
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from equiprobe.runs.calls import Call, Simulator

# Bytes that cost less to send with every call than to have a worker ask for.
SMALL = 8192
# The simulator, and the plans of the rounds that are out.
KEPT = 16

_unpacked: OrderedDict[str | None, Any] = OrderedDict()
_unpacking = threading.Lock()


class Missing:
    """What a worker returns, without playing, if a job names something that it has not seen."""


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

    def __init__(self, simulator: _Enclosure, played: _Enclosure, seed: int) -> None:
        self.simulator, self.played, self.seed = simulator, played, seed
        # Dask may answer a job that equals an earlier one from memory, failure and all.
        self.name = uuid.uuid4().int


def perform(job: Job) -> Any:
    """What the simulator returns, or `Missing`."""
    simulator, played = job.simulator.open(), job.played.open()
    if isinstance(simulator, Missing) or isinstance(played, Missing):
        return Missing()
    return simulator(played, np.random.default_rng(job.seed))


class Shipper:
    """Makes the jobs of one run."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = _Parcel(simulator)
        self._plans: dict[int, _Parcel] = {}

    def job(self, call: Call, in_full: bool) -> Job:
        """A job that names large things by key, unless they are new or are wanted `in_full`."""
        played = call.played
        if isinstance(played, tuple | str | int | float | np.ndarray):
            # A thread may write over its batch, which a retry would need again.
            enclosure = _Enclosure(played.copy() if isinstance(played, np.ndarray) else played)
        else:
            # Any other input, such as the plan of an episode, serves many calls.
            if id(played) not in self._plans:
                self._plans[id(played)] = _Parcel(played)
            enclosure = _enclose(self._plans[id(played)], in_full)
            if len(self._plans) > KEPT:
                del self._plans[next(iter(self._plans))]
        return Job(_enclose(self._simulator, in_full), enclosure, call.seed)


def _enclose(parcel: _Parcel, in_full: bool) -> _Enclosure:
    in_full, parcel.is_new = in_full or parcel.is_new, False
    return _Enclosure(parcel.content, parcel, in_full)
