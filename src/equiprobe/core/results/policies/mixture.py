"""Mixtures of product policies, as JSON. Actions that are never played take no room."""

from typing import Any

import numpy as np
from msgspec import Struct

from equiprobe.core.actions import ActionSets
from equiprobe.core.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.core.mixture_policy import MixturePolicy
from equiprobe.core.results.fields import Count, Number, check_lengths, validated
from equiprobe.core.results.policies.record import PolicyKind
from equiprobe.core.validation import MAX_TABLE_ENTRIES


class _Mixture(Struct):
    weights: list[Number]
    supports: list[list[Count]]
    mixtures: list[list[list[Number]]]


def _write(policy: MixturePolicy) -> dict[str, Any]:
    supports = [np.flatnonzero(rows.any(axis=0)) for rows in policy.mixtures]
    pairs = zip(policy.mixtures, supports, strict=True)
    return {
        "weights": policy.weights.tolist(),
        "supports": [support.tolist() for support in supports],
        "mixtures": [rows[:, support].tolist() for rows, support in pairs],
    }


def _read(record: Any, actions: ActionSets) -> MixturePolicy:
    saved = validated(record, _Mixture)
    if (size := len(saved.weights) * sum(actions.shape)) > MAX_TABLE_ENTRIES:
        raise InputError(f"{size:,} probabilities are over the limit of {MAX_TABLE_ENTRIES:,}")
    check_lengths(len(actions), supports=saved.supports, mixtures=saved.mixtures)
    for listed in saved.mixtures:
        check_lengths(len(saved.weights), mixtures=listed)
    mixtures = map(_widened, saved.mixtures, saved.supports, actions.shape)
    return MixturePolicy(saved.weights, mixtures, actions)


def _widened(listed: list[list[float]], support: list[int], count: int) -> Floats:
    """One player's rows over all their actions."""
    if len(set(support)) < len(support) or max(support, default=count) >= count:
        raise InputError(f"supports: expected different action indices below {count}")
    if set(map(len, listed)) != {len(support)}:
        raise InputError(f"mixtures: expected rows of {len(support)}, as in their support")
    rows = np.zeros((len(listed), count))
    rows[:, support] = listed
    return rows


MIXTURE = PolicyKind("mixture", MixturePolicy, 2, _write, _read)
