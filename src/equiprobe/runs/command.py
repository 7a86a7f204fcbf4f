"""A simulator in any language: a long-lived program that speaks JSON Lines."""

import os
import shlex
import shutil
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_number
from equiprobe.engine.schedule import SEED_LIMIT
from equiprobe.runs.interrupts import uninterrupted
from equiprobe.runs.plain import frozen, to_text
from equiprobe.runs.program import LONGEST_QUOTE, Program, ProgramError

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
        self._words = command_words(command)
        _check_runnable(self._words[0])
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
            raise ProgramError(
                f'{self._words[0]} answered "done": {to_text(done)[:LONGEST_QUOTE]}; it must be '
                f"one true or false for the whole episode, without quotes"
            )
        return frozen(state), rewards, bool(done)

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
            with uninterrupted():
                program = self._programs[thread] = Program(self._words, self._timeout)
        return program.ask(request | {"seed": int(rng.integers(SEED_LIMIT))}, wanted)


def command_words(command: Any) -> list[str]:
    """The program and its arguments, from a list or a text."""
    try:
        command = [command] if isinstance(command, Path) else command
        words = shlex.split(command) if isinstance(command, str) else list(map(os.fspath, command))
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot read the command {command!r}: {error}") from None
    if not words:
        raise InputError("the command is empty; name a program")
    return words


def _check_runnable(name: str) -> None:
    if shutil.which(name):
        return
    here = shutil.which(f"./{name}", os.F_OK)
    found = shutil.which(name, os.F_OK) or here
    if found and not os.access(found, os.X_OK):
        raise InputError(
            f"{name!r} lacks the permission to be run; give it with chmod +x {shlex.quote(found)}, "
            f"or put its interpreter, such as python, before it"
        )
    advice = f"; try {here}" if here else ""
    raise InputError(f"there is no program {name!r} that can be run{advice}")


@uninterrupted()
def _stop_all(programs: dict[int, Program]) -> None:
    while programs:
        programs.popitem()[1].stop()
