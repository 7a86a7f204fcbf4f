"""Splits a plan into three, so that a player's unusual actions fall into the same episodes.

Hidden state often shows only after two unusual actions, such as taking a key and trying a door. One
plan would seldom play both. In the model, the three together visit each cell as often as the one.
"""

from collections.abc import Sequence

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.heartbeat import beating
from equiprobe.families.markov.design import normalised
from equiprobe.families.markov.gap import marginal_rows
from equiprobe.families.markov.statements import Case

# The share of episodes in which the even players stray, and that in which the odd ones do.
LEAST_SHARE, LARGEST_SHARE = 0.05, 1 / 3


def split_plan(plan: Sequence[Floats], case: Case) -> tuple[Floats, list[list[Floats]]]:
    """The shares of three plans, and the plans. In the last, nobody strays more than they must."""
    unusual, arrivals, amounts = [], np.ones(1), []
    for layer, (model, chances) in enumerate(zip(beating(case.models), plan, strict=True)):
        shape = tuple(mask.shape[1] for mask in model.places.legal)
        unusual.append(_unusual(chances, case.policy.table(layer, model.places), shape))
        amounts.append(unusual[-1].sum(axis=2) @ arrivals / max(arrivals.sum(), 1e-100))
        arrivals = model.arrivals(arrivals[:, None] * chances)
    typical = [np.quantile(own[own > 0], 0.25) if own.any() else 0 for own in np.transpose(amounts)]
    shares = np.clip(typical, LEAST_SHARE, LARGEST_SHARE)
    shares = np.append(shares, 1 - shares.sum())
    by_plan: Floats = shares[:, None]
    layers = []
    for model, chances, strays in zip(beating(case.models), plan, unusual, strict=True):
        present = (by_plan / np.maximum(by_plan.sum(axis=0), 1e-100))[:, :, None]
        # A plan takes all of its players' straying in a state, if enough of its episodes are there.
        offered, taken = strays.sum(axis=2, keepdims=True), np.zeros((3, *chances.shape))
        taken[:2] = strays * present[:2] / np.maximum(offered, present[:2] + 1e-100)
        rest = normalised(np.maximum(chances - taken.sum(axis=0), 0.0), chances)
        room = np.maximum(present - taken.sum(axis=2, keepdims=True), 0.0)
        layers.append([normalised(own, chances) for own in taken + room * rest])
        pairs = zip(by_plan, layers[-1], strict=True)
        by_plan = np.array([model.arrivals(mass[:, None] * own) for mass, own in pairs])
    return shares, [list(own) for own in zip(*layers, strict=True)]


def _unusual(chances: Floats, policy: Floats, shape: tuple[int, ...]) -> Floats:
    """(2, states, profiles): the part of a plan in which an even player strays, and an odd one."""
    strays = np.zeros((2, *chances.shape))
    actions = np.unravel_index(np.arange(chances.shape[1]), shape)
    pairs = zip(marginal_rows(chances, shape), marginal_rows(policy, shape), strict=True)
    for player, (planned, advised) in enumerate(pairs):
        excess: Floats = np.maximum(planned - advised, 0.0) / np.maximum(planned, 1e-100)
        strays[player % 2] += excess[:, actions[player]]
    parts: Floats = chances * strays / np.maximum(strays.sum(axis=0), 1.0)
    return parts
