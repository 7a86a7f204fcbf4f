"""The fields of a saved file: to JSON's types, and back with a message for each fault."""

import json
import math
import sys
from collections.abc import Sequence, Sized
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np

from equiprobe.core.errors import InputError

T = TypeVar("T")

LARGEST = sys.float_info.max
Count = Annotated[int, msgspec.Meta(ge=0)]
Number = Annotated[float, msgspec.Meta(ge=-LARGEST, le=LARGEST)]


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


def read_actions(value: Any) -> Any:
    """What `plain_actions` wrote."""
    return read_action(value) if isinstance(value, list) else validated(value, Count, "actions")


def read_action(value: Any) -> Any:
    """What `plain_action` wrote."""
    if isinstance(value, dict):
        raise InputError("an action or a state cannot be an object")
    return tuple(map(read_action, value)) if isinstance(value, list) else value


def validated(value: Any, kind: type[T], name: str = "") -> T:
    """JSON's types as `kind`, or an error that names the faulty field within `name`."""
    try:
        # Not strictly, since other tools write the count 100000 as 1e5.
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$")
        cause = "expected a finite number" if str(LARGEST) in cause else cause
        cause = cause.replace("`int`, got `float`", "a whole number with all its digits")
        field = (name + place.rstrip("`")).lstrip(".")
        raise InputError(f"{field}: " * bool(field) + cause[0].lower() + cause[1:]) from None


def check_lengths(length: int, **lists: Sized) -> None:
    """Refuse a field whose length disagrees with the rest of the file."""
    for name, items in lists.items():
        if len(items) != length:
            raise InputError(f"{name}: expected a list of {length}, not of {len(items)}")


def record_text(record: dict[str, Any]) -> str:
    """Plain fields as a JSON object, one on each line."""
    lines = (f'  "{name}": {json.dumps(value, allow_nan=False)}' for name, value in record.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def check_version(version: int, newest: int, file: object = "it") -> None:
    """Refuse a file from a later release."""
    if version > newest:
        raise InputError(
            f"{file} has format version {version}, and this release reads up to version "
            f"{newest}; upgrade equiprobe"
        )
