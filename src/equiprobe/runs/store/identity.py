"""What tells one game from another, so that a store is used only for its own."""

import hashlib
import reprlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from equiprobe.games import ActionSets
from equiprobe.results import Result
from equiprobe.runs.errors import StoreError
from equiprobe.runs.store.database import Leg
from equiprobe.runs.store.encoding import listed_actions

# These say how the simulator is called, or are compared in a way of their own.
NOT_DECLARATIONS = {"batched", "version", "players"}
LONGEST_SHOWN = 8


def describe_game(game: object, actions: ActionSets, untouched: Result) -> dict[str, Any]:
    """A game in JSON's types, with the help of a result taken before any sample."""
    return {
        "kind": type(game).__name__,
        "version": untouched.simulator_version,
        "players": list(untouched.players),
        "actions": listed_actions(actions),
        "assumptions": list(untouched.assumptions),
        "declared": dict(_declared(game)),
    }


def check_same_game(store: str, legs: list[Leg], new: Leg) -> None:
    """Refuse a game that is not the store's own, or that one with more actions."""
    for leg in legs:
        for name, old, now in _comparable(leg, new):
            if old != now:
                raise _another_game(
                    store, f"its {name} was {_shown(old)}, and is now {_shown(now)}"
                )
    if not legs:
        return
    first, actions = legs[0].game["actions"], new.game["actions"]
    if len(first) != len(actions):
        raise _another_game(store, f"it had {len(first)} sets of actions, not {len(actions)}")
    for player, (old, now) in enumerate(zip(first, actions, strict=True)):
        if missing := _as_set(old) - _as_set(now):
            cause = f"player {player} no longer has the action {min(missing)}"
            raise _another_game(store, cause)


def _comparable(leg: Leg, new: Leg) -> Iterator[tuple[str, Any, Any]]:
    old, now = leg.game, new.game
    yield "kind", old["kind"], now["kind"]
    yield "simulator version", old["version"], now["version"]
    yield "list of players", old["players"], now["players"]
    # Another release may word or hold the same game differently, and never goes on with the leg.
    if leg.release != new.release:
        return
    if old["actions"] == now["actions"]:
        for name in sorted(old["declared"] | now["declared"]):
            yield name, old["declared"].get(name), now["declared"].get(name)
    elif all(leg.options[name] == new.options[name] for name in ("method", "concept")):
        # Tables grow with the actions, but what is assumed of them stays.
        was, has = ([line for line in one if line not in other] for one, other in _both(old, now))
        yield "assumption", " ".join(was) or None, " ".join(has) or None


def _both(old: dict[str, Any], now: dict[str, Any]) -> list[tuple[list[str], list[str]]]:
    return [(old["assumptions"], now["assumptions"]), (now["assumptions"], old["assumptions"])]


def _declared(holder: object) -> Iterator[tuple[str, str]]:
    """The public numbers, flags and tables of a game and of the games inside it, as text."""
    for name, value in getattr(holder, "__dict__", {}).items():
        is_derived = isinstance(getattr(type(holder), name, None), cached_property)
        if name.startswith("_") or name in NOT_DECLARATIONS or is_derived:
            continue
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            yield name, _table(value)
        elif isinstance(value, int | float | str):
            yield name, repr(value)
        elif type(value).__module__.startswith("equiprobe.games"):
            yield from _declared(value)


def _table(values: np.ndarray[Any, Any]) -> str:
    if values.size <= LONGEST_SHOWN:
        return np.array2string(values.ravel(), formatter={"all": "{:.7g}".format}, separator=", ")
    # Single precision overlooks the last digits, in which two computers may differ.
    with np.errstate(over="ignore"):
        digest = hashlib.sha256(values.astype("<f4").tobytes()).hexdigest()
    return f"a table with the checksum {digest[:16]}"


def _as_set(actions: int | list[str]) -> set[str]:
    return set(map(str, range(actions)) if isinstance(actions, int) else actions)


def _shown(value: Any) -> str:
    if value is None:
        return "not given"
    return value if isinstance(value, str) else reprlib.repr(value)


def _another_game(store: str, cause: str) -> StoreError:
    return StoreError(
        f"the store {store} was made for another game: {cause}. Name a new store; "
        f"the old one can still be its warm start"
    )
