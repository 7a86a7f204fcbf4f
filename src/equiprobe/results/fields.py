"""The fields of a saved file: to JSON's types, and back with a message for each fault."""

import math
import reprlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn, TypeVar

import numpy as np

from equiprobe.errors import InputError
from equiprobe.games.validation import as_count, as_number

T = TypeVar("T")


def plain(value: Any) -> Any:
    """A field in JSON's types. Named tuples become objects, and what is not finite, null."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if hasattr(value, "_asdict"):
        return {name: plain(item) for name, item in value._asdict().items()}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def plain_actions(actions: Sequence[Any]) -> int | list[Any]:
    """One player's actions in JSON's types: a count, if that is how they were given."""
    is_count = isinstance(actions, range) and actions == range(len(actions))
    return len(actions) if is_count else [plain_action(action) for action in actions]


def plain_action(action: Any) -> Any:
    """An action in JSON's types; what has none becomes its text."""
    if isinstance(action, np.generic):
        action = action.item()
    if isinstance(action, tuple):
        return [plain_action(part) for part in action]
    is_finite_float = isinstance(action, float) and math.isfinite(action)
    return action if is_finite_float or isinstance(action, str | int | None) else str(action)


def read_actions(value: Any) -> int | tuple[Any, ...]:
    return list_of(read_action)(value) if isinstance(value, list) else read_count(value)


def read_action(value: Any) -> Any:
    if isinstance(value, dict):
        refuse(value, "an action")
    return tuple(map(read_action, value)) if isinstance(value, list) else value


def read_field(record: Any, name: str, read: Callable[[Any], T]) -> T:
    if name not in read_object(record):
        raise InputError(f"{name} is missing")
    try:
        return read(record[name])
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def list_of(read: Callable[[Any], T], length: int | None = None) -> Callable[[Any], tuple[T, ...]]:
    def read_list(value: Any) -> tuple[T, ...]:
        if not isinstance(value, list) or length not in (None, len(value)):
            refuse(value, "a list" if length is None else f"a list of {length}")
        return tuple(map(read, value))

    return read_list


def pair_of(first: Callable[[Any], T], second: Callable[[Any], float]) -> Callable[[Any], Any]:
    def read_pair(value: Any) -> tuple[T, float]:
        if not isinstance(value, list) or len(value) != 2:
            refuse(value, "a list of 2")
        return first(value[0]), second(value[1])

    return read_pair


def or_null(read: Callable[[Any], T], meaning: T) -> Callable[[Any], T]:
    return lambda value: meaning if value is None else read(value)


def read_count(value: Any) -> int:
    # A tool that holds every number as a float has changed a large seed into another.
    if isinstance(value, float) and value > 2**53:
        refuse(value, "a whole number with all its digits")
    return as_count(value, "it", least=0)


def read_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else refuse(value, "an object")


def read_text(value: Any) -> str:
    return value if isinstance(value, str) else refuse(value, "text")


def read_truth(value: Any) -> bool:
    return value if isinstance(value, bool) else refuse(value, "true or false")


def refuse(value: Any, expected: str) -> NoReturn:
    raise InputError(f"expected {expected}, not {reprlib.repr(value)}")


read_number = partial(as_number, what="it")
read_lower = or_null(read_number, -math.inf)
read_upper = or_null(read_number, math.inf)
read_estimate = or_null(read_number, math.nan)
