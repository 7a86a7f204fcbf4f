"""Markov policies as JSON."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from equiprobe.core.actions import ActionSets
from equiprobe.core.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.core.results.fields import (
    Count,
    Number,
    check_lengths,
    plain,
    read_action,
    validated,
)
from equiprobe.core.results.policies.record import PolicyKind
from equiprobe.core.validation import MAX_TABLE_ENTRIES, as_distribution_rows
from equiprobe.families.markov.known_game import state_keys
from equiprobe.families.markov.policy import Layer, MarkovPolicy, numbered

# Per state, the index and the probability of each action that is played.
SparseRows = list[list[tuple[Count, Number]]]


class _Step(Struct):
    states: list[Any]
    factors: list[SparseRows]


class _Markov(Struct):
    independent: bool
    needs_game: bool
    steps: Annotated[list[_Step], Meta(min_length=1)]


def _write(policy: MarkovPolicy) -> dict[str, Any]:
    steps = [
        {"states": plain(list(layer.rows)), "factors": list(map(_sparse_rows, layer.factors))}
        for layer in policy.layers
    ]
    return {"independent": policy.independent, "needs_game": policy.needs_game, "steps": steps}


def _sparse_rows(factor: Floats) -> list[list[list[float]]]:
    return [[[index, p] for index, p in enumerate(row) if p] for row in factor.tolist()]


def _read(record: Any, actions: ActionSets) -> MarkovPolicy:
    saved = validated(record, _Markov)
    widths = actions.shape if saved.independent else (actions.cell_count,)
    if sum(len(step.states) for step in saved.steps) * sum(widths) > MAX_TABLE_ENTRIES:
        raise InputError(f"the policy has over {MAX_TABLE_ENTRIES:,} probabilities")
    return MarkovPolicy([_layer(step, widths) for step in saved.steps], actions, saved.needs_game)


def _layer(step: _Step, widths: tuple[int, ...]) -> Layer:
    states = read_action(step.states)
    check_lengths(len(widths), factors=step.factors)
    for rows in step.factors:
        check_lengths(len(states), factors=rows)
    return Layer(numbered(state_keys(states, len(states))), list(map(_dense, step.factors, widths)))


def _dense(rows: SparseRows, width: int) -> Floats:
    table = np.zeros((len(rows), width))
    for row, pairs in zip(table, rows, strict=True):
        for index, probability in pairs:
            if index >= width:
                raise InputError(f"factors: expected an index below {width}, not {index}")
            row[index] = probability
    return as_distribution_rows(table, "the probabilities")


MARKOV = PolicyKind("markov", MarkovPolicy, 2, _write, _read)
