"""What was played and observed, to JSON and back."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from equiprobe.core.actions import ActionSets
from equiprobe.core.samples import Sample
from equiprobe.families.markov.episodes import EpisodePlan
from equiprobe.runs.plain import frozen, to_text
from equiprobe.runs.store.names import is_plain, name_of


class Codec:
    """For one game. An action that is not plain data goes by its name."""

    def __init__(self, actions: ActionSets) -> None:
        self._records: dict[int, dict[str, str | None]] = {}
        self._objects: list[dict[str | None, Any]] = []
        for own in actions:
            objects = [] if isinstance(own, range) else [each for each in own if not is_plain(each)]
            for action in objects:
                if id(action) not in self._records:
                    self._records[id(action)] = {"action": name_of(action)}
            self._objects.append({self._records[id(each)]["action"]: each for each in objects})

    def played(self, value: Any) -> str | None:
        """A simulator's input as JSON, or None if it has no such form."""
        if isinstance(value, EpisodePlan):
            # An episode is evidence only under the plan that it was played by.
            return to_text({"plan": checksum(vars(value))})
        try:
            return to_text(self._named(value) if self._records else value)
        except (TypeError, ValueError):
            return None

    def samples(self, rows: Iterable[tuple[str | None, str, int]]) -> list[Sample]:
        """From what was played and observed, as JSON, and how often."""
        return [
            Sample(played and self._input(json.loads(played)), frozen(json.loads(observed)), calls)
            for played, observed, calls in rows
        ]

    def _named(self, value: Any) -> Any:
        if id(value) in self._records:
            return self._records[id(value)]
        return list(map(self._named, value)) if isinstance(value, tuple) else value

    def _input(self, value: Any) -> Any:
        """A profile, or the only player's action. Two players' actions may share a name."""
        if isinstance(value, list) and len(value) == len(self._objects):
            return tuple(map(_action, value, self._objects))
        return _action(value, self._objects[0])


def _action(value: Any, objects: dict[str | None, Any]) -> Any:
    """A name that the game lacks stays a record, which is no action. A plan is not kept."""
    if not isinstance(value, dict):
        return frozen(value)
    return objects.get(value["action"], value) if "action" in value else None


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
            digest.update(f"{part!r},".encode())

    add(value)
    return digest.hexdigest()[:16]
