"""Mixtures of product policies, as JSON. Actions that are never played take no room."""

from functools import partial
from typing import Any

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.errors import InputError
from equiprobe.games import ActionSets
from equiprobe.games.mixture_policy import MixturePolicy
from equiprobe.games.validation import MAX_TABLE_ENTRIES, as_floats
from equiprobe.results.fields import list_of, read_count, read_field, read_number, refuse
from equiprobe.results.policies.record import PolicyKind


def _write(policy: MixturePolicy) -> dict[str, Any]:
    supports = [np.flatnonzero(rows.any(axis=0)) for rows in policy.mixtures]
    pairs = zip(policy.mixtures, supports, strict=True)
    return {
        "weights": policy.weights.tolist(),
        "supports": [support.tolist() for support in supports],
        "mixtures": [rows[:, support].tolist() for rows, support in pairs],
    }


def _read(record: Any, actions: ActionSets) -> MixturePolicy:
    weights = read_field(record, "weights", list_of(read_number))
    if (size := len(weights) * sum(actions.shape)) > MAX_TABLE_ENTRIES:
        raise InputError(f"{size:,} probabilities are over the limit of {MAX_TABLE_ENTRIES:,}")
    supports = read_field(record, "supports", list_of(list_of(read_count), len(actions)))
    listed = read_field(record, "mixtures", list_of(partial(as_floats, what="each"), len(actions)))
    mixtures = map(partial(_widened, len(weights)), listed, supports, actions.shape)
    return MixturePolicy(weights, mixtures, actions)


def _widened(components: int, listed: Floats, support: tuple[int, ...], count: int) -> Floats:
    """One player's rows over all their actions."""
    if len(set(support)) < len(support) or max(support, default=count) >= count:
        refuse(list(support), f"a support of different action indices below {count}")
    if listed.shape != (components, len(support)):
        refuse(listed.shape, f"mixtures of shape {(components, len(support))}")
    rows = np.zeros((components, count))
    rows[:, support] = listed
    return rows


MIXTURE = PolicyKind("mixture", MixturePolicy, 2, _write, _read)
