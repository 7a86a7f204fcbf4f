"""A simulator in any language: a long-lived program that speaks JSON Lines."""

import os
import reprlib
import shlex
import shutil
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from equiprobe.errors import InputError
from equiprobe.games.validation import as_number
from equiprobe.learners.schedule import SEED_LIMIT
from equiprobe.runs.plain import frozen
from equiprobe.runs.program import Program, ProgramError

DEFAULT_TIMEOUT = 600.0


class CommandSimulator:
    """Its methods are simulators for any kind of game. The protocol is in docs/long-runs.md.

    Each thread or worker that calls it starts its own copy of the program, and keeps it running.

    Args:
        command: The program and its arguments: a list, or a text that is split at spaces outside
            quotes. No shell is involved.
        timeout: The most seconds that one answer may take, the program's start included.

    Example:
        >>> with CommandSimulator(["./duel", "--rounds", "3"]) as program:
        ...     result = learn(SampledGame(program.play, [3, 3], (0, 1)))
    """

    def __init__(
        self, command: str | Sequence[str | os.PathLike[str]], timeout: float = DEFAULT_TIMEOUT
    ) -> None:
        self._timeout = as_number(timeout, "timeout")
        if not 0 < self._timeout <= threading.TIMEOUT_MAX:
            raise InputError(f"timeout must be a positive number of seconds, not {timeout:g}")
        self._words = _words(command)
        if shutil.which(self._words[0]) is None:
            here = f"; try ./{self._words[0]}" * os.access(f"./{self._words[0]}", os.X_OK)
            raise InputError(f"there is no program {self._words[0]!r} that can be run{here}")
        self._programs: dict[int, Program] = {}
        self._guard()

    def play(self, profile: Any, rng: np.random.Generator) -> Any:
        """The rewards of a profile."""
        return self._ask(rng, "rewards", call="play", profile=profile)[0]

    def observe(self, decision: Any, rng: np.random.Generator) -> Any:
        """The outcome of a decision, for a class of models or for partial monitoring."""
        return self._ask(rng, "outcome", call="observe", decision=decision)[0]

    def reset(self, rng: np.random.Generator) -> Any:
        """The first state of an episode."""
        return frozen(self._ask(rng, "state", call="reset")[0])

    def step(self, h: int, state: Any, profile: Any, rng: np.random.Generator) -> tuple[Any, ...]:
        """The next state, the rewards, and whether the episode is over."""
        request = {"call": "step", "step": h, "state": state, "profile": profile}
        state, rewards, done = self._ask(rng, "state", "rewards", "done", **request)
        if done not in (True, False):
            raise ProgramError(f'"done" must be true or false, not {reprlib.repr(done)}')
        return frozen(state), rewards, done

    def close(self) -> None:
        """End the copies of the program that this process started. A later call starts another."""
        _stop_all(self._programs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_programs": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._guard()

    def _guard(self) -> None:
        weakref.finalize(self, _stop_all, self._programs)

    def _ask(self, rng: np.random.Generator, *wanted: str, **request: Any) -> list[Any]:
        # The system's ids of threads also differ between a process and its forks.
        thread = threading.get_native_id()
        program = self._programs.get(thread)
        if program is None or program.is_stopped:
            program = self._programs[thread] = Program(self._words, self._timeout)
        return program.ask(request | {"seed": int(rng.integers(SEED_LIMIT))}, wanted)


def _words(command: Any) -> list[str]:
    try:
        command = [command] if isinstance(command, Path) else command
        words = shlex.split(command) if isinstance(command, str) else list(map(os.fspath, command))
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot read the command {command!r}: {error}") from None
    if not words:
        raise InputError("the command is empty; name a program")
    return words


def _stop_all(programs: dict[int, Program]) -> None:
    while programs:
        programs.popitem()[1].stop()
