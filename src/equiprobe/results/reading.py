"""Reading a saved result. Every format version ever written must stay readable here."""

import json
import math
import reprlib
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn, TypeVar

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.errors import InputError
from equiprobe.games import ActionSets, JointPolicy, Policy, ProductPolicy
from equiprobe.games.validation import MAX_TABLE_ENTRIES, as_count, as_number
from equiprobe.results.result import DeviationGain, Result, Status
from equiprobe.results.writing import FORMAT, FORMAT_VERSION, PathLike, as_path

T = TypeVar("T")


def load(path: PathLike) -> Result:
    """Read a result that `result.save(path)` or `equiprobe learn --json` wrote.

    Raises:
        InputError: The file is unreadable, not a result, damaged, or from a newer release.
    """
    record = read_json(path)
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise InputError(f'{path} is not a saved result: it lacks "format": "{FORMAT}"')
    try:
        version = _field(record, "format_version", partial(as_count, what="it"))
        if version <= FORMAT_VERSION:
            return _result(record)
    except (InputError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    raise InputError(
        f"{path} has format version {version}, and this release reads up to version "
        f"{FORMAT_VERSION}; upgrade equiprobe"
    )


def read_json(path: PathLike, what: str = "a saved result") -> Any:
    """The JSON in a file that should be `what`."""
    file = as_path(path)
    try:
        return json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged or is not {what}: it is not JSON ({error})") from None


def _result(record: dict[str, Any]) -> Result:
    field = partial(_field, record)
    policy = field("policy", _policy)
    player_count = len(policy.actions)

    def per_player(name: str, read: Callable[[Any], T]) -> tuple[T, ...]:
        return _field(record, name, _list_of(read, player_count))

    result = Result(
        concept=field("concept", _text),
        policy=policy,
        certified=field("certified", _truth),
        status=field("status", _status),
        gap_bound=field("gap_bound", _upper),
        gap_lower_bound=field("gap_lower_bound", _lower),
        epsilon=field("epsilon", _number),
        delta=field("delta", _number),
        calls=field("calls", _count),
        calls_left=field("calls_left", _or_null(_count, None)),
        seed=field("seed", _count),
        players=per_player("players", _text),
        values=np.array(per_player("values", _estimate)),
        value_intervals=np.array(per_player("value_intervals", _pair(_lower, _upper))),
        player_gap_intervals=np.array(per_player("player_gap_intervals", _pair(_lower, _upper))),
        deviation_gains=field("deviation_gains", _list_of(partial(_gain, player_count))),
        assumptions=field("assumptions", _list_of(_text)),
        history=field("history", _list_of(_pair(_count, _upper))),
        simulator_version=field("simulator_version", _or_null(_text, None)),
        reason=field("reason", _or_null(_text, None)),
    )
    if result.certified and result.gap_bound > result.epsilon:
        raise InputError("it claims to be certified, but its gap_bound is above its epsilon")
    return result


def _policy(record: Any) -> Policy:
    kind = _field(record, "kind", _text)
    actions = ActionSets(_field(record, "actions", _list_of(read_actions)))
    if kind == "product":
        return ProductPolicy(_field(record, "marginals", _list_of(_list_of(_number))), actions)
    if kind != "joint":
        _refuse(kind, 'the kind "product" or "joint"')
    return JointPolicy(_joint_table(record, actions), actions)


def _joint_table(record: Any, actions: ActionSets) -> Floats:
    if actions.cell_count > MAX_TABLE_ENTRIES:
        raise InputError(f"{actions.cell_count:,} profiles are over the limit")
    support = _field(record, "support", _list_of(_list_of(_count, len(actions))))
    probabilities = _field(record, "probabilities", _list_of(_number, len(support)))
    table = np.zeros(actions.shape)
    for indices, probability in zip(support, probabilities, strict=True):
        try:
            table[indices] = probability
        except IndexError:
            _refuse(list(indices), f"action indices below {list(actions.shape)}")
    return table


def read_actions(value: Any) -> int | tuple[Any, ...]:
    return _list_of(_action)(value) if isinstance(value, list) else _count(value)


def _action(value: Any) -> Any:
    if isinstance(value, dict):
        _refuse(value, "an action")
    return tuple(map(_action, value)) if isinstance(value, list) else value


def _gain(player_count: int, record: Any) -> DeviationGain:
    player = _field(record, "player", _count)
    if player >= player_count:
        _refuse(player, f"a player below {player_count}")
    return DeviationGain(
        player,
        _field(record, "deviation", _text),
        _field(record, "gain", _estimate),
        _field(record, "lower", _lower),
        _field(record, "upper", _upper),
    )


def _field(record: Any, name: str, read: Callable[[Any], T]) -> T:
    if not isinstance(record, dict):
        _refuse(record, "an object")
    if name not in record:
        raise InputError(f"{name} is missing")
    try:
        return read(record[name])
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _list_of(read: Callable[[Any], T], length: int | None = None) -> Callable[[Any], tuple[T, ...]]:
    def read_list(value: Any) -> tuple[T, ...]:
        if not isinstance(value, list) or length not in (None, len(value)):
            _refuse(value, "a list" if length is None else f"a list of {length}")
        return tuple(map(read, value))

    return read_list


def _pair(first: Callable[[Any], T], second: Callable[[Any], float]) -> Callable[[Any], Any]:
    def read_pair(value: Any) -> tuple[T, float]:
        one, other = _list_of(lambda item: item, 2)(value)
        return first(one), second(other)

    return read_pair


def _or_null(read: Callable[[Any], T], meaning: T) -> Callable[[Any], T]:
    return lambda value: meaning if value is None else read(value)


def _count(value: Any) -> int:
    # A tool that holds every number as a float has changed a large seed into another.
    if isinstance(value, float) and value > 2**53:
        _refuse(value, "a whole number with all its digits")
    return as_count(value, "it", least=0)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else _refuse(value, "text")


def _truth(value: Any) -> bool:
    return value if isinstance(value, bool) else _refuse(value, "true or false")


def _status(value: Any) -> Status:
    return Status(value) if value in list(Status) else _refuse(value, " or ".join(Status))


def _refuse(value: Any, expected: str) -> NoReturn:
    raise InputError(f"expected {expected}, not {reprlib.repr(value)}")


_number = partial(as_number, what="it")
_lower = _or_null(_number, -math.inf)
_upper = _or_null(_number, math.inf)
_estimate = _or_null(_number, math.nan)
