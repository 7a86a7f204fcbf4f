"""Checking and building the tables of a model class."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.core.validation import (
    NEGATIVE_ROUNDING,
    PROBABILITY_TOLERANCE,
    SUM_ROUNDING,
    as_floats,
)

# A table of 160 MB, of which a learner holds a few copies.
MAX_CLASS_ENTRIES = 20_000_000
# Each is a call of the user's Python function, whose answers wait in lists.
MAX_GRID_CALLS = 1_000_000

Grid = Mapping[str, Iterable[Any]]


class GridTables(NamedTuple):
    """(models, decisions, outcomes), (models, decisions, ...) and one name per model."""

    observations: Floats
    values: Floats
    names: list[str]


def check_size(shape: tuple[int, ...], what: str) -> None:
    """Refuse a table that is empty or too large."""
    if 0 in shape:
        raise InputError(f"{what} is empty: its shape is {shape}")
    if math.prod(shape) > MAX_CLASS_ENTRIES:
        raise InputError(
            f"{what} of shape {shape} has {math.prod(shape):,} entries, "
            f"over the limit of {MAX_CLASS_ENTRIES:,}"
        )


def as_table(values: Any, what: str) -> Floats:
    """A fresh table of finite numbers."""
    if isinstance(values, np.ndarray):
        check_size(values.shape, what)
    try:
        table = as_floats(values, what)
    except InputError:
        _check_rectangular(values, what)
        raise
    check_size(table.shape, what)
    _refuse_first(~np.isfinite(table), table, what, "is", "it must be finite")
    return table


def as_laws(values: Any, what: str) -> Floats:
    """A read-only table whose last axis holds probabilities, with rounding removed."""
    table = np.atleast_1d(as_table(values, what))
    _refuse_first(table < -NEGATIVE_ROUNDING, table, what, "is", "a probability cannot be negative")
    np.maximum(table, 0, out=table)
    totals = table.sum(axis=-1)
    errors = np.abs(totals - 1)
    _refuse_first(
        errors > PROBABILITY_TOLERANCE, totals, what, "sums to", "probabilities must sum to 1"
    )
    table /= np.where(errors > SUM_ROUNDING, totals, 1.0)[..., None]
    table.flags.writeable = False
    return table


def as_labels(labels: Iterable[Any] | None, count: int, kind: str) -> tuple[str, ...]:
    """`count` distinct names; by default "kind 0", "kind 1" and so on."""
    if labels is None:
        return tuple(f"{kind} {index}" for index in range(count))
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError(f"the {kind}s' names must be a list, not {labels!r}")
    listed = tuple(map(str, labels))
    if len(listed) != count:
        raise InputError(f"there are {count} {kind}s, but {len(listed)} names for them")
    [(commonest, uses)] = Counter(listed).most_common(1)
    if uses > 1:
        raise InputError(f"{uses} {kind}s are named {commonest!r}")
    return listed


def reward_bit_laws(means: Floats, what: str, has_players: bool) -> Floats:
    """From chances (models, [K,] ...) to the laws (models, ..., 2^K) of K independent bits."""
    _refuse_first((means < 0) | (means > 1), means, what, "is", "a chance lies within [0, 1]")
    means = means if has_players else means[:, None]
    shape = (len(means), *means.shape[2:])
    check_size((*shape, 2 ** means.shape[1]), "the table of observations")
    laws = np.ones((*shape, 1))
    for chances in np.moveaxis(means, 1, 0):
        bit = np.stack([1 - chances, chances], axis=-1)
        laws = (laws[..., None] * bit[..., None, :]).reshape(*shape, -1)
    return laws


def tabulate(
    model: Callable[..., Any], grid: Grid, decisions: Iterable[Any], count: int
) -> GridTables:
    """Call `model(decision, **parameters)` at each of `count` decisions and each grid point."""
    if not callable(model):
        raise InputError(f"model must be a function model(decision, **parameters), not {model!r}")
    axes = _grid_axes(grid)
    calls = math.prod(map(len, axes)) * count
    if calls > MAX_GRID_CALLS:
        raise InputError(
            f"the grid takes {calls:,} calls of the function, over the limit of "
            f"{MAX_GRID_CALLS:,}; use a coarser grid, or pass arrays"
        )
    listed = list(decisions)
    laws, values, names = [], [], []
    for point in itertools.product(*axes):
        parameters = dict(zip(grid, point, strict=True))
        names.append(", ".join(f"{key}={_shown(value)}" for key, value in parameters.items()))
        answers = [model(decision, **parameters) for decision in listed]
        for decision, answer in zip(listed, answers, strict=True):
            if not isinstance(answer, tuple) or len(answer) != 2:
                raise InputError(
                    f"at {decision!r} with {names[-1]} the function returned {answer!r}, "
                    f"not a pair (outcome probabilities, mean reward)"
                )
        laws.append([law for law, _ in answers])
        values.append([value for _, value in answers])
    return GridTables(as_table(laws, "observations"), as_table(values, "the mean rewards"), names)


def _grid_axes(grid: Grid) -> list[Sequence[Any]]:
    if not isinstance(grid, Mapping) or not grid:
        raise InputError(f"grid must be a dict {{parameter: list of values}}, not {grid!r}")
    axes: list[Sequence[Any]] = []
    for key, axis in grid.items():
        if isinstance(axis, str) or not isinstance(axis, Iterable):
            raise InputError(f"grid[{key!r}] must be a list of values, not {axis!r}")
        axes.append(axis if isinstance(axis, Sequence) else list(axis))
        if not axes[-1]:
            raise InputError(f"grid[{key!r}] is empty")
    return axes


def _shown(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _refuse_first(faults: Any, table: Floats, what: str, verb: str, reason: str) -> None:
    if faults.any():
        index = np.unravel_index(np.argmax(faults), faults.shape)
        place = str(list(map(int, index))) if index else ""
        raise InputError(f"{what}{place} {verb} {table[index]:.8g}; {reason}")


def _check_rectangular(values: Any, what: str) -> None:
    """Name the first text, or the first nested list whose length is unlike its neighbours'."""

    def length(entry: Any) -> int | None:
        nested = isinstance(entry, list | tuple) or np.ndim(entry) > 0
        return len(entry) if nested else None

    def shown(index: tuple[int, ...], entry: Any) -> str:
        size = length(entry)
        return f"{what}{list(index) or ''} " + (
            f"is {entry!r}" if size is None else f"has length {size}"
        )

    level: list[tuple[tuple[int, ...], Any]] = [((), values)]
    while level:
        expected = length(level[0][1])
        for index, entry in level:
            if length(entry) != expected:
                raise InputError(f"{shown(index, entry)}, but {shown(*level[0])}")
            if isinstance(entry, str):
                raise InputError(f"{shown(index, entry)}, but only real numbers can be used")
        if expected is None:
            return
        level = [((*index, i), part) for index, entry in level for i, part in enumerate(entry)]
