"""Saving whatever `load` can read, a bare policy included."""

from equiprobe.errors import InputError
from equiprobe.games import Policy
from equiprobe.results.records import to_json
from equiprobe.results.result import Result
from equiprobe.results.solution import Solution
from equiprobe.results.writing import PathLike, write_atomically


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
