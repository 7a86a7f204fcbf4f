"""Saving whatever `load` can read, a bare policy included."""

from collections.abc import Callable
from typing import Any

from equiprobe.errors import InputError
from equiprobe.games import Policy
from equiprobe.results import solution
from equiprobe.results.fields import read_field
from equiprobe.results.policies import kind_of, plain_policy, read_policy
from equiprobe.results.result import Result
from equiprobe.results.solution import Solution
from equiprobe.results.writing import PathLike, record_text, write_atomically

POLICY_FORMAT = "equiprobe policy"

# By the value of "format", for the files that hold no `Result`.
OTHER_READERS: dict[str, Callable[[Any], Solution | Policy]] = {
    solution.FORMAT: solution.read_solution,
    POLICY_FORMAT: lambda record: read_field(record, "policy", read_policy),
}


def save(item: Result | Solution | Policy, path: PathLike) -> None:
    """Write a result, a solution or a policy as JSON, for `load`.

    A failed save leaves an existing file as it was.
    """
    if isinstance(item, Result | Solution):
        item.save(path)
    elif isinstance(item, Policy):
        record = {"format": POLICY_FORMAT, "format_version": kind_of(item).format_version}
        write_atomically(path, record_text(record | {"policy": plain_policy(item)}))
    else:
        raise InputError(
            f"save takes a Result, a Solution or a Policy and then a path, not a "
            f"{type(item).__name__}; for a game, call write_game"
        )
