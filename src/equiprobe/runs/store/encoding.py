"""What was played and observed, to JSON and back."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from equiprobe.games import ActionSets
from equiprobe.games.episodes import EpisodePlan
from equiprobe.games.samples import Sample

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


class Codec:
    """For one game. An action that is not plain data goes by its text.

    If another shares that text, it goes by its position, which only its own leg can rely on.
    """

    def __init__(self, actions: ActionSets) -> None:
        listed = [action for own in actions if not isinstance(own, range) for action in own]
        objects = {id(action): action for action in listed if not _is_plain(action)}
        texts = {key: _text(action) for key, action in objects.items()}
        uses = Counter(texts.values())
        self._names = {
            key: {"action": text} if uses[text] == 1 else {"action": text, "position": position}
            for position, (key, text) in enumerate(texts.items())
        }
        self._objects = {text: objects[key] for key, text in texts.items() if uses[text] == 1}

    def played(self, value: Any) -> str | None:
        """A simulator's input as JSON, or None if it has no such form."""
        if isinstance(value, EpisodePlan):
            # An episode is evidence only under the plan that it was played by.
            return to_text({"plan": checksum(vars(value))})
        try:
            return to_text(value if not self._names else self._named(value))
        except (TypeError, ValueError):
            return None

    def samples(self, rows: Iterable[tuple[str | None, str, int]]) -> list[Sample]:
        """From what was played and observed, as JSON, and how often."""
        read = json.JSONDecoder(object_hook=self._object).decode
        return [
            Sample(played and frozen(read(played)), frozen(json.loads(observed)), calls)
            for played, observed, calls in rows
        ]

    def _named(self, value: Any) -> Any:
        if id(value) in self._names:
            return self._names[id(value)]
        return list(map(self._named, value)) if isinstance(value, tuple) else value

    def _object(self, record: dict[str, Any]) -> Any:
        if "plan" in record:
            return None
        return record if "position" in record else self._objects.get(record["action"], record)


def listed_actions(actions: ActionSets) -> list[int | list[str]]:
    """Per player, a count of unnamed actions or a text for each, the same in every process."""
    return [
        len(own)
        if own == range(len(own))
        else [to_text(action) if _is_plain(action) else _text(action) for action in own]
        for own in actions
    ]


def checksum(value: Any) -> str:
    """Of arrays, plain values, and lists and dicts of them."""
    digest = hashlib.sha256()

    def add(part: Any) -> None:
        if isinstance(part, np.ndarray) and part.dtype.kind in "biuf":
            # Single precision overlooks the last digits, in which two computers may differ.
            with np.errstate(over="ignore"):
                digest.update(part.astype("<f4").tobytes())
        elif isinstance(part, dict):
            add(list(part))
            add(list(part.values()))
        elif isinstance(part, list):
            for each in part:
                add(each)
        else:
            digest.update(f"{_ADDRESS.sub('', repr(part))},".encode())

    add(value)
    return digest.hexdigest()[:16]


def frozen(value: Any) -> Any:
    """JSON's lists as tuples."""
    return tuple(map(frozen, value)) if isinstance(value, list) else value


def _numpy_as_list(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is not plain data")


to_text = json.JSONEncoder(separators=(",", ":"), default=_numpy_as_list).encode


def _is_plain(action: Any) -> bool:
    if isinstance(action, tuple | list):
        return all(map(_is_plain, action))
    return isinstance(action, str | int | float | np.ndarray | np.generic | None)


def _text(action: Any) -> str:
    # The order of a set changes from one process to the next.
    listed = sorted(map(_text, action)) if isinstance(action, set | frozenset) else action
    return _ADDRESS.sub("", repr(listed))
