"""An optimistic estimate of a return, by dynamic programming over a bet on each cell.

A cell's estimate is the mean over its visits of m - ln(1 - b (y - m)) / b, for the outcome y, a
control variate m and a bet size b. That is the bet of `confidence/betting.py`, with the estimates
of the next states inside y. Bets are sized so that the errors along any deviation add up to one
e-value, and so no union bound is taken over the states.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from equiprobe.arrays import Floats, Ints, sum_by
from equiprobe.confidence.betting import LARGEST_LOSS, bounded_increments
from equiprobe.core.heartbeat import beating
from equiprobe.families.markov.certificate.reach import Reach
from equiprobe.families.markov.certificate.states import END, States, Steps, with_end
from equiprobe.families.markov.gap import Deviation, Responses, normalised

# A tilted bet lets flows grow by its largest loss, so the layers together get about this much.
TILT = 2.5
# Arithmetic for a layer's bounds on reach: enough for a small game, plus a little for each episode.
LEAST_WORK = 1e6
WORK_PER_EPISODE = 2_000


class Quantity(NamedTuple):
    """A mean return times a sign: that of a policy, or what a deviator gets against it.

    Attributes:
        policy: From a layer and its states to what is played there, (states, profiles).
        choices: Per layer, (states, signals, options), if the deviation is fixed, not the best.
            In states found later, it is uniform over the legal options.
    """

    channel: int
    sign: float
    policy: Callable[[int, States], Floats]
    deviator: int | None = None
    deviation: Deviation = Deviation.COMMIT
    choices: Sequence[Floats] | None = None

    def responses(self, layer: int, states: States) -> Responses:
        """The choices that are left at one layer."""
        joint = self.policy(layer, states)
        if self.deviator is None:
            return Responses.following(joint)
        responses = Responses.deviating(joint, states.legal, self.deviator, self.deviation)
        if self.choices is None:
            return responses
        uniform = responses.legal / responses.legal.sum(axis=1, keepdims=True)
        choices = np.repeat(uniform[:, None], responses.signals.shape[1], axis=1)
        for given in self.choices[layer : layer + 1]:
            known = choices[: len(given)]
            known[:] = normalised(np.maximum(given, 0.0) * (known > 0), known)
        return Responses.following(responses.played(choices))


class ControlVariate(NamedTuple):
    """Per cell of one layer, what is expected before the audit. Being wrong only costs episodes.

    Attributes:
        values: The return from the cell on.
        rewards: The reward of its step.
        successors: The one state that it always leads to, or END if there is no such state.
    """

    values: Floats
    rewards: Floats
    successors: Ints


NO_CONTROL = ControlVariate(np.zeros(0), np.zeros(0), np.zeros(0, dtype=np.intp))


class Bet(NamedTuple):
    """How to bet on one quantity. It is fixed before the episodes are played.

    Attributes:
        controls: One for each layer that episodes had reached.
        weight: A quiet quantity can take larger bets, which lets the others take smaller ones.
    """

    controls: Sequence[ControlVariate]
    weight: float


def tilt_limit(layer: int, layers: int) -> float:
    """The largest loss of a tilted bet at a layer, if so many were known before the audit."""
    # Layers that were not known tilt ever less, or flows would double at each of them.
    return LARGEST_LOSS if layer == layers - 1 else min(0.5, TILT / max(layers - 1, layer, 1))


def reach_work(episodes: float) -> float:
    """What a layer's bounds on reach may cost, so that their time follows the simulator's."""
    return LEAST_WORK + WORK_PER_EPISODE * episodes


def shared_sizes(flows: Sequence[Floats], weights: Sequence[float]) -> list[Floats]:
    """Per quantity and cell, the size of a bet times the cell's visits, for a bet size of 1.

    Quantities whose flows meet at a cell share its samples, so each must bet for all of them.
    """
    pairs = list(zip(flows, weights, strict=True))
    total = sum(flow / weight for flow, weight in pairs)
    return [np.where(flow, weight * total, 0.0) for flow, weight in pairs]


def optimistic_returns(
    bets: Sequence[tuple[Quantity, Bet]],
    bet_size: float,
    states: Sequence[States],
    steps: Sequence[Steps],
) -> list[float]:
    """Numbers U such that exp(bet_size * sum(truth - U)) has a mean of at most 1, for any subset.

    The steps must be all those of a number of episodes that was fixed, like their plan and the
    bets, before the first of them was played.
    """
    reaches = [Reach(reach_work(steps[0].counts.sum())) for _ in bets]
    placed: list[list[_LayerBets]] = [[] for _ in bets]
    for layer, here in enumerate(beating(states)):
        choices = [quantity.responses(layer, here) for quantity, _ in bets]
        flows = list(map(Reach.flows, reaches, choices))
        sizes = shared_sizes(flows, [bet.weight for _, bet in bets])
        for index, (quantity, bet) in enumerate(bets):
            totals = bet_size * sizes[index].ravel()
            made = _LayerBets(quantity, bet, layer, here, choices[index], steps[layer], totals)
            placed[index].append(made)
            if layer + 1 < len(states):
                reaches[index].advance(choices[index], made.flows(states[layer + 1]))
    return [float(reduce(_back_up, beating(layers[::-1]), np.zeros(0))[0]) for layers in placed]


def _back_up(later: Floats, bets: "_LayerBets") -> Floats:
    return bets.values(later)


class _LayerBets:
    """One layer's bets, one on each step. A *steady* bet is on the reward, given the successor
    that was expected; a *tilted* one is on the reward plus the successor's value."""

    def __init__(
        self,
        quantity: Quantity,
        bet: Bet,
        layer: int,
        states: States,
        responses: Responses,
        steps: Steps,
        weights: Floats,
    ) -> None:
        limit = tilt_limit(layer, len(bet.controls))
        self._quantity, self._responses = quantity, responses
        steps = self._steps = steps.where(np.flatnonzero(weights[steps.cells]))
        self._rewards = quantity.sign * steps.rewards[quantity.channel]
        span = states.span(quantity.channel, quantity.sign)
        self._unvisited = np.repeat(span[1], len(weights) // max(span.shape[1], 1))
        visits = sum_by(steps.cells, steps.counts, len(weights))[steps.cells]
        self._shares, self._sizes = steps.counts / visits, weights[steps.cells] / visits
        low, self._high = span[:, steps.cells * span.shape[1] // max(len(weights), 1)]
        width = self._high - low
        values, rewards, successors = _looked_up(bet.controls, layer, steps.cells)
        self._steady = successors != END
        self._limits = np.where(self._steady, LARGEST_LOSS, limit)
        lowest = self._high - self._limits / self._sizes
        tilted = np.clip(values, np.maximum(low, lowest), self._high)
        self._controls = np.where(self._steady, lowest, tilted)
        # A steady bet's control variate is unknown, so it pays for the worst loss possible.
        expected = successors == steps.successors
        surprises = np.where(expected, self._rewards - rewards, [[-np.inf], [np.inf]])
        losses = np.minimum(self._sizes * np.clip(surprises, -width, width), LARGEST_LOSS)
        self._worst_cases = self._steady * _excess(losses, LARGEST_LOSS).max(axis=0)

    def flows(self, later: States) -> sparse.csr_array:
        """(cells, next states): the most that `values` moves with each next state's true value."""
        steps, later_highs = self._steps, later.span(self._quantity.channel, self._quantity.sign)[1]
        best = np.minimum(self._high, self._rewards + with_end(later_highs)[steps.successors])
        slopes = 1 / (1 - self._losses(best))
        on = steps.successors != END
        entries = (self._shares * slopes)[on], (steps.cells[on], steps.successors[on])
        return sparse.csr_array(entries, (len(self._unvisited), len(later_highs)))

    def values(self, later: Floats) -> Floats:
        """This layer's optimistic values from the next one's. They are never clipped."""
        outcomes = self._rewards + with_end(later)[self._steps.successors]
        penalties = self._worst_cases + _excess(self._losses(outcomes), self._limits)
        totals = self._unvisited.copy()
        totals[self._steps.cells] = 0.0
        totals += sum_by(
            self._steps.cells, self._shares * (outcomes + penalties / self._sizes), len(totals)
        )
        return self._responses.best(totals.reshape(-1, self._responses.cells.size))

    def _losses(self, outcomes: Floats) -> Floats:
        losses = self._sizes * (outcomes - self._controls)
        return np.where(self._steady, np.minimum(losses, 0.0), losses)


def _looked_up(by_layer: Sequence[ControlVariate], layer: int, cells: Ints) -> ControlVariate:
    """The control variate of some cells; for those of states found since, the mean value."""
    controls = by_layer[layer] if layer < len(by_layer) else NO_CONTROL
    known = np.minimum(cells, len(controls.values))
    usual = controls.values.sum() / max(len(controls.values), 1)
    values, rewards = np.append(controls.values, usual), np.append(controls.rewards, 0.0)
    return ControlVariate(values[known], rewards[known], np.append(controls.successors, END)[known])


def _excess(losses: Floats, limit: Floats | float) -> Floats:
    """-ln(1 - z) - z, continued in a straight line above the limit."""
    within = np.minimum(losses, limit)
    excess: Floats = bounded_increments(within) - within + (losses - within) * limit / (1 - limit)
    return excess
