"""Errors that end a run, and carry what it had found."""

from typing import Any

from equiprobe.core.errors import AssumptionError, InputError
from equiprobe.core.results import Result


class _RunError(Exception):
    def __init__(self, message: str, profile: Any, result: Result) -> None:
        super().__init__(message, profile, result)
        self.profile = profile
        self.result = result

    def __str__(self) -> str:
        return str(self.args[0])


class SimulatorError(_RunError, RuntimeError):
    """The simulator raised; its exception is the `__cause__`.

    Attributes:
        profile: What it was asked to play: an array of profiles, if it is batched.
        result: The result so far, with its honest bound.
    """


class RewardError(_RunError, InputError):
    """The simulator returned something that is no reward, or that the game declares impossible.

    Attributes:
        profile: What it was last asked to play: an array of profiles, if it is batched.
        result: The result so far. If a declaration was contradicted, its bounds are void.
    """


class ContradictionError(RewardError, AssumptionError):
    """An `AssumptionError` that ended a run. Its result has no bounds."""


class StoreError(InputError):
    """A store cannot be used: it is another game's, in use, damaged, or on a full disk.

    Attributes:
        result: The result so far, if a run was under way.
    """

    result: Result | None = None
