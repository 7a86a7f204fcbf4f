"""A policy as tables of chances, for the terminal and the report to lay out."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from equiprobe.arrays import Floats

# A `repr` lists this many players, actions or profiles, so that it stays a few lines long.
SHOWN = 8


class Outline(NamedTuple):
    """One table. Its texts hold users' names as they were given, so escape them for display.

    Attributes:
        title: Whose policy it is, or where it applies.
        columns: What each label of a row is.
        rows: The labels and the chance of everything that is played, the likeliest first.
        noun: What a row is called.
    """

    title: str
    columns: Sequence[str]
    rows: Sequence[tuple[tuple[Any, ...], float]]
    noun: str = "action"


class Listing(NamedTuple):
    """A whole policy as one table of `size` rows, where it has too many mixtures for outlines."""

    title: str
    columns: Sequence[str]
    rows: Iterable[Sequence[object]]
    size: int


def likeliest_first(mixture: Floats) -> list[int]:
    """The indices that have a chance, in falling order of it."""
    return [int(index) for index in np.argsort(-mixture, kind="stable") if mixture[index]]


def played_rows(actions: Sequence[Any], mixture: Floats) -> tuple[tuple[tuple[str], float], ...]:
    """One mixture as the rows of an `Outline`."""
    return tuple(((str(actions[index]),), mixture[index]) for index in likeliest_first(mixture))


def percent(probability: float) -> str:
    """A probability that shows as 0% or 100% only if it is."""
    if 0 < probability < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= probability < 1 - 1e-12 else f"{probability:.1%}"


def abridged(shown: Sequence[str], count: int) -> str:
    """The first of `count` items, and how many are left out."""
    return ", ".join(shown) + f", and {count - len(shown):,} more" * (count > len(shown))


def mixture_text(actions: Sequence[Any], mixture: Floats) -> str:
    """The likeliest actions and their chances, in the actions' own order."""
    played = likeliest_first(mixture)
    shown = [
        f"{str(actions[at])!r}: {round(mixture[at].item(), 4)}" for at in sorted(played[:SHOWN])
    ]
    return f"{{{abridged(shown, len(played))}}}"


def name_list(names: Sequence[str]) -> str:
    """Several names as one phrase: "Ann, Bo and Cy", or "driver 1 to 40"."""
    stem, _, first = names[0].rpartition(" ")
    if len(names) > 2 and first.isdecimal() and len(first) < 10:
        numbers = range(int(first), int(first) + len(names))
        if list(names) == [f"{stem} {number}" for number in numbers]:
            return f"{names[0]} to {numbers[-1]}"
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else names[0]


def mixture_outlines(
    players: Sequence[str], actions: Iterable[Sequence[Any]], mixtures: Iterable[Floats]
) -> Iterator[Outline]:
    """One table for each different mixture, headed by the players who use it."""
    users: dict[tuple[tuple[tuple[str], float], ...], list[str]] = {}
    for name, own, mixture in zip(players, actions, mixtures, strict=True):
        users.setdefault(played_rows(own, mixture), []).append(name)
    for played, names in users.items():
        title = f"Policy of {name_list(names)}" + ", independently" * (len(names) > 1)
        yield Outline(title if len(players) > 1 else "Policy", ["action"], played)
