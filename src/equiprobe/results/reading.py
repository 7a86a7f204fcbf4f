"""Reading what was saved. Every format version ever written must stay readable here."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import numpy as np

from equiprobe.errors import InputError
from equiprobe.games import Policy
from equiprobe.games.validation import as_count
from equiprobe.results.effort import Effort
from equiprobe.results.fields import (
    list_of,
    or_null,
    pair_of,
    read_count,
    read_estimate,
    read_field,
    read_lower,
    read_number,
    read_text,
    read_truth,
    read_upper,
    refuse,
)
from equiprobe.results.policies import read_policy
from equiprobe.results.records import (
    FORMAT_VERSION,
    POLICY_FORMAT,
    RESULT_FORMAT,
    SOLUTION_FORMAT,
    check_version,
)
from equiprobe.results.result import DeviationGain, LogSummary, NextMatch, Rank, Result, Status
from equiprobe.results.solution import Solution
from equiprobe.results.writing import PathLike, as_path

T = TypeVar("T")


def load(path: PathLike) -> Result | Solution | Policy:
    """Read a result, a solution or a policy that `save`, `--save` or `--json` wrote.

    Raises:
        InputError: The file is unreadable, not a result, damaged, or from a newer release.
    """
    return from_record(read_json(path), path)


def from_record(record: Any, path: PathLike) -> Result | Solution | Policy:
    """What `load` makes of the JSON that it found at `path`."""
    readers: dict[str, Callable[[Any], Result | Solution | Policy]]
    readers = {RESULT_FORMAT: _result, SOLUTION_FORMAT: _solution, POLICY_FORMAT: _policy}
    if not isinstance(record, dict) or record.get("format") not in list(readers):
        raise InputError(f'{path} is not a saved result: it lacks "format": "{RESULT_FORMAT}"')
    with _damage_in(path):
        version = read_field(record, "format_version", partial(as_count, what="it"))
    check_version(version, FORMAT_VERSION, path)
    with _damage_in(path):
        return readers[record["format"]](record)


def read_json(path: PathLike, what: str = "a saved result") -> Any:
    """The JSON in a file that should be `what`."""
    file = as_path(path)
    try:
        return json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged or is not {what}: it is not JSON ({error})") from None


@contextmanager
def _damage_in(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (InputError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}") from None


def _policy(record: dict[str, Any]) -> Policy:
    return read_field(record, "policy", read_policy)


def _solution(record: dict[str, Any]) -> Solution:
    policy = _policy(record)
    per_player = list_of(read_number, len(policy.actions))
    return Solution(
        concept=read_field(record, "concept", read_text),
        policy=policy,
        gap=read_field(record, "gap", read_number),
        player_gaps=np.array(read_field(record, "player_gaps", per_player)),
        values=np.array(read_field(record, "values", per_player)),
        players=read_field(record, "players", list_of(read_text, len(policy.actions))),
    )


def _result(record: dict[str, Any]) -> Result:
    field = partial(read_field, record)
    policy = _policy(record)
    player_count = len(policy.actions)

    def per_player(name: str, read: Callable[[Any], T]) -> tuple[T, ...]:
        return read_field(record, name, list_of(read, player_count))

    def optional(name: str, read: Callable[[Any], T]) -> T | None:
        return None if record.get(name) is None else read_field(record, name, read)

    result = Result(
        concept=field("concept", read_text),
        policy=policy,
        certified=field("certified", read_truth),
        status=field("status", _status),
        gap_bound=field("gap_bound", read_upper),
        gap_lower_bound=field("gap_lower_bound", read_lower),
        epsilon=field("epsilon", read_number),
        delta=field("delta", read_number),
        calls=field("calls", read_count),
        calls_left=field("calls_left", or_null(read_count, None)),
        seed=field("seed", read_count),
        players=per_player("players", read_text),
        values=np.array(per_player("values", read_estimate)),
        value_intervals=np.array(per_player("value_intervals", pair_of(read_lower, read_upper))),
        player_gap_intervals=np.array(
            per_player("player_gap_intervals", pair_of(read_lower, read_upper))
        ),
        deviation_gains=field("deviation_gains", list_of(partial(_gain, player_count))),
        assumptions=field("assumptions", list_of(read_text)),
        history=field("history", list_of(pair_of(read_count, read_upper))),
        simulator_version=field("simulator_version", or_null(read_text, None)),
        reason=field("reason", or_null(read_text, None)),
        effort=optional("effort", _effort),
        log=optional("log", _log),
        ranking=optional("ranking", list_of(_rank)) or (),
        next_matches=optional("next_matches", list_of(partial(_next_match, player_count))) or (),
    )
    if result.certified and result.gap_bound > result.epsilon:
        raise InputError("it claims to be certified, but its gap_bound is above its epsilon")
    return result


def _gain(player_count: int, record: Any) -> DeviationGain:
    player = read_field(record, "player", read_count)
    if player >= player_count:
        refuse(player, f"a player below {player_count}")
    return DeviationGain(
        player,
        read_field(record, "deviation", read_text),
        read_field(record, "gain", read_estimate),
        read_field(record, "lower", read_lower),
        read_field(record, "upper", read_upper),
    )


def _effort(record: Any) -> Effort:
    columns = read_field(record, "columns", list_of(read_text))
    labels = read_field(record, "labels", list_of(list_of(read_text, len(columns))))
    return Effort(columns, labels, read_field(record, "calls", list_of(read_count, len(labels))))


def _log(record: Any) -> LogSummary:
    return LogSummary(*(read_field(record, name, read_count) for name in LogSummary._fields))


def _rank(record: Any) -> Rank:
    return Rank(
        read_field(record, "agent", read_text),
        read_field(record, "score", read_estimate),
        read_field(record, "lower", read_lower),
        read_field(record, "upper", read_upper),
    )


def _next_match(player_count: int, record: Any) -> NextMatch:
    return NextMatch(
        read_field(record, "actions", list_of(read_text, player_count)),
        read_field(record, "played", read_count),
        read_field(record, "more", read_count),
    )


def _status(value: Any) -> Status:
    return Status(value) if value in list(Status) else refuse(value, " or ".join(Status))
