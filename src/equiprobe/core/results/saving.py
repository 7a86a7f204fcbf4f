"""Saving whatever `load` can read, a bare policy included."""

from equiprobe.core.errors import InputError
from equiprobe.core.policies import Policy
from equiprobe.core.results.records import to_json
from equiprobe.core.results.result import Result
from equiprobe.core.results.solution import Solution
from equiprobe.core.results.writing import PathLike, write_atomically


def save(item: Result | Solution | Policy, path: PathLike) -> None:
    """Write a result, a solution or a policy as JSON, for `load`.

    A failed save leaves an existing file as it was.
    """
    if not isinstance(item, Result | Solution | Policy):
        raise InputError(
            f"save takes a Result, a Solution or a Policy and then a path, not a "
            f"{type(item).__name__}; for a game, call write_game"
        )
    write_atomically(path, to_json(item))
