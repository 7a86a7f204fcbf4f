"""Keeps copies of a simulator in other processes from repeating each other's draws.

Forks, imports and pickles give every worker the same state of any generator that outlives a call.
"""

import gc
import pickle
import random
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class Generators:
    """A process's generators, which are seeded afresh once a call has drawn from them.

    Seeding them sooner could change the game: its first call may build a map from a fixed seed.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._found = _all_generators()
        self._unused = [(each, _state(each)) for each in self._found.values()]
        self._has_looked_again = False
        self._reseedings = self._running = 0

    def apart(self, call: Callable[[], T]) -> T:
        """Make a call, and make it again if other workers may have had the same draws."""
        while True:
            with self._lock:
                reseedings, self._running = self._reseedings, self._running + 1
            try:
                returned = call()
            finally:
                with self._lock:
                    self._running -= 1
            with self._lock:
                self._reseed_those_used()
                if reseedings == self._reseedings:
                    return returned

    def _reseed_those_used(self) -> None:
        used = {id(each): each for each, state in self._unused if _state(each) != state}
        # Simulators often set themselves up in their first call. A running call's own generators
        # would look the same.
        if not self._has_looked_again and not self._running:
            gc.collect()
            used |= {key: each for key, each in _all_generators().items() if key not in self._found}
            self._has_looked_again = True
        if used:
            self._unused = [pair for pair in self._unused if id(pair[0]) not in used]
            self._reseedings += 1
        for generator in used.values():
            _reseed(generator)


def _all_generators() -> dict[int, Any]:
    kinds = np.random.BitGenerator, np.random.RandomState, random.Random
    # `isinstance` would run the code of every lazy proxy in the process.
    return {
        id(each): each
        for each in gc.get_objects()
        if issubclass(type(each), kinds) and not isinstance(each, random.SystemRandom)
    }


def _state(generator: Any) -> object:
    if isinstance(generator, random.Random):
        return generator.getstate()
    is_legacy = isinstance(generator, np.random.RandomState)
    return pickle.dumps(generator.get_state(legacy=False) if is_legacy else generator.state)


def _reseed(generator: Any) -> None:
    if isinstance(generator, np.random.BitGenerator):
        with generator.lock:
            generator.state = type(generator)().state
    else:
        # A `RandomState` refuses unless its bit generator is its usual one; that is seeded anyway.
        with suppress(TypeError):
            generator.seed()
