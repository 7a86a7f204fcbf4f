"""Markov policies as JSON."""

from typing import Any

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.errors import InputError
from equiprobe.games import ActionSets, MarkovPolicy
from equiprobe.games.markov import state_keys
from equiprobe.games.markov_policy import Layer, numbered
from equiprobe.games.validation import MAX_TABLE_ENTRIES, as_distribution_rows
from equiprobe.results.fields import (
    list_of,
    pair_of,
    plain,
    read_action,
    read_count,
    read_field,
    read_number,
    read_truth,
    refuse,
)
from equiprobe.results.policies.record import PolicyKind


def _write(policy: MarkovPolicy) -> dict[str, Any]:
    steps = [
        {"states": plain(list(layer.rows)), "factors": list(map(_sparse_rows, layer.factors))}
        for layer in policy.layers
    ]
    return {"independent": policy.independent, "needs_game": policy.needs_game, "steps": steps}


def _sparse_rows(factor: Floats) -> list[list[list[float]]]:
    return [[[index, p] for index, p in enumerate(row) if p] for row in factor.tolist()]


def _read(record: Any, actions: ActionSets) -> MarkovPolicy:
    independent = read_field(record, "independent", read_truth)
    widths = actions.shape if independent else (actions.cell_count,)
    entries = 0

    def layer(step: Any) -> Layer:
        nonlocal entries
        states = read_field(step, "states", list_of(read_action))
        entries += len(states) * sum(widths)
        if entries > MAX_TABLE_ENTRIES:
            raise InputError(f"the policy has over {MAX_TABLE_ENTRIES:,} probabilities")
        rows = list_of(list_of(pair_of(read_count, read_number)), len(states))
        factors = read_field(step, "factors", list_of(rows, len(widths)))
        return Layer(numbered(state_keys(states, len(states))), list(map(_dense, factors, widths)))

    layers = read_field(record, "steps", list_of(layer)) or refuse([], "at least one step")
    return MarkovPolicy(layers, actions, read_field(record, "needs_game", read_truth))


def _dense(rows: tuple[tuple[tuple[int, float], ...], ...], width: int) -> Floats:
    table = np.zeros((len(rows), width))
    for row, pairs in zip(table, rows, strict=True):
        for index, probability in pairs:
            row[index if index < width else refuse(index, f"an index below {width}")] = probability
    return as_distribution_rows(table, "the probabilities")


MARKOV = PolicyKind("markov", MarkovPolicy, 2, _write, _read)
