"""An equilibrium of a linear model, from small tables that take in best responses as needed."""

import math
from collections.abc import Iterator

import numpy as np

from equiprobe.core.actions import grid
from equiprobe.core.arrays import Floats, Ints, sum_by
from equiprobe.core.concepts import Concept, PolicySpace
from equiprobe.core.errors import NoEquilibriumError
from equiprobe.core.normal_form import NormalFormGame
from equiprobe.families.linear.model import LinearModel
from equiprobe.families.structured.coarse import least_tempting
from equiprobe.families.structured.lottery import Lottery
from equiprobe.solvers import find_equilibrium, nash_equilibrium

# Best responses may cycle once a table drops actions, so the search is cut off.
MAX_STEPS = 60
# Past this many profiles, a table drops the actions that its equilibrium does not play.
MAX_TABLE = 4_000


def choices(policy: Lottery, player: int, swaps: bool) -> Iterator[tuple[float, Lottery]]:
    """For each slot of a player, its chance and the policy given that it applies."""
    if not swaps:
        yield 1.0, policy
        return
    for action in np.unique(policy.rows[:, player]):
        told = policy.rows[:, player] == action
        yield float(policy.chances[told].sum()), Lottery.of(policy.rows[told], policy.chances[told])


def equilibrium(model: LinearModel, concept: Concept, start: Lottery, tolerance: float) -> Lottery:
    """A policy near `start` with a gap within the tolerance, or else the best that was met."""
    swaps = concept.has_swaps
    actions = [np.unique(own) for own in start.rows.T]
    policy, best, least_gap = start, Lottery.pure(start.rows[0]), math.inf
    for step in range(MAX_STEPS):
        gap, responses = _responses(model, policy, swaps)
        # The start is only a hint: it may be correlated, or have less slack than it could.
        if gap < least_gap and step:
            best, least_gap = policy, gap
        if gap <= tolerance and step:
            break
        if math.prod(map(len, actions)) > MAX_TABLE:
            actions = [np.unique(own) for own in policy.rows.T]
        actions = [np.union1d(own, new) for own, new in zip(actions, responses, strict=True)]
        try:
            policy = _solve(model.table(actions), concept, swaps, actions, policy)
        except NoEquilibriumError:
            break
    return best


def _responses(model: LinearModel, policy: Lottery, swaps: bool) -> tuple[float, list[list[int]]]:
    """The policy's gap, and each player's best action in each of their slots."""
    gap, responses = 0.0, []
    for player in range(policy.rows.shape[1]):
        slots = choices(policy, player, swaps)
        gains = np.array([chance * model.gains(player, given) for chance, given in slots])
        gap += gains.max(axis=1, initial=0).sum()
        responses.append(gains.argmax(axis=1).tolist())
    return gap, responses


def _solve(
    table: Floats, concept: Concept, swaps: bool, actions: list[Ints], near: Lottery
) -> Lottery:
    if concept.space is PolicySpace.PRODUCT:
        pairs = zip(actions, near.rows.T, strict=True)
        start = [sum_by(own.searchsorted(played), near.chances, len(own)) for own, played in pairs]
        rows, chances = Lottery.product(nash_equilibrium(table, start))
        return Lottery(np.column_stack(list(map(np.take, actions, rows.T))), chances)
    if swaps:
        joint = find_equilibrium(NormalFormGame(table), concept, None).to_array()
        return Lottery.of(grid(actions), joint.ravel())
    cells = grid(np.arange(len(own)) for own in actions)
    gains = []
    for player, payoffs in enumerate(table):
        others = np.delete(cells, player, axis=1).T
        committed = np.moveaxis(payoffs, player, 0)[:, *others].reshape(len(actions[player]), -1)
        gains.append(committed - payoffs.ravel())
    return Lottery.of(grid(actions), least_tempting(gains)[0])
