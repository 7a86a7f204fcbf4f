"""The baseline for Markov games: optimistic Nash value iteration, with Bernstein bonuses.

The method is Multi-Nash-VI, by Liu, Yu, Bai and Jin (2021). It plays a coarse correlated
equilibrium of upper bounds on the values, and stops when upper and lower bounds are close at the
start. Here it replans on a geometric schedule, and the episodes between two plans are multinomial
draws from a known game, so millions of them take seconds.

The bonus is the empirical Bernstein bound of Maurer and Pontil. Other doubts are settled in the
baseline's favour: the union is over reachable cells alone, not over time or value functions, and
it is told which states end an episode.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

import equiprobe as ep
from equiprobe.arrays import Bools, Floats, Ints, outer_rows
from equiprobe.core.concepts import as_concept
from equiprobe.families.markov.gap import as_factors
from equiprobe.families.markov.policy import Layer, numbered
from equiprobe.families.markov.stages import Stages

GROWTH = 1.01
# The weight of range * log / n in the bonus: with the sample variance, and with the true one.
EMPIRICAL, KNOWN_VARIANCE = 7 / 3, 1 / 3


class Outcome(NamedTuple):
    """The episodes played, the bound reached, and the policy that it holds for."""

    episodes: int
    gap_bound: float
    policy: ep.MarkovPolicy


class Visits:
    """What the episodes have shown of one step. A *cell* is a state with a profile."""

    def __init__(self, game: ep.MarkovGame, step: int, prize: float | None, opposed: bool) -> None:
        self._truth, self._prize, self._opposed = game.transitions[step], prize, opposed
        self._means = game.rewards_at(step).reshape(len(game.players), -1)
        self.counts = np.zeros(self._truth.shape[0], dtype=np.int64)
        self._moves = np.zeros(self._truth.nnz)
        self._paid = np.zeros(self._means.shape)

    def play(self, counts: Ints, rng: np.random.Generator) -> Ints:
        """Play each cell so many times. Returns the arrivals in each state."""
        cells, truth = np.flatnonzero(counts), self._truth
        lengths = np.diff(truth.indptr)[cells]
        # Rows are padded on the left, since a multinomial's last entry takes up the rounding.
        back = np.arange(lengths.max(initial=1), 0, -1)
        real = back <= lengths[:, None]
        entries = np.where(real, truth.indptr[cells + 1, None] - back, 0)
        moves = rng.multinomial(counts[cells], truth.data[entries] * real)[real]
        self.counts += counts
        self._moves[entries[real]] += moves
        paid = self._means[:, cells] * counts[cells]
        if self._prize is not None:
            paid = self._prize * rng.binomial(counts[cells], self._means[:, cells] / self._prize)
            if self._opposed:
                paid[1] = self._prize * counts[cells] - paid[0]
        self._paid[:, cells] += paid
        return np.bincount(truth.indices[entries[real]], moves, truth.shape[1]).astype(np.int64)

    def moments(self, later: Floats) -> tuple[Floats, Floats]:
        """The sample mean and variance (K, cells) of the reward plus the next value (K, S)."""
        truth, counts = self._truth, np.maximum(self.counts, 1)
        moves = sparse.csr_array((self._moves, truth.indices, truth.indptr), truth.shape)
        rewards, values = self._paid / counts, (moves @ later.T).T / counts
        variances = (moves @ later.T**2).T / counts - values**2
        if self._prize is not None:
            variances += rewards * (self._prize - rewards)
        return rewards + values, np.maximum(variances, 0)


def nash_value_iteration(
    game: ep.MarkovGame,
    epsilon: float,
    delta: float = 0.05,
    seed: int = 0,
    *,
    opposed: bool = False,
    coins: bool = True,
    reward_range: ArrayLike | None = None,
    return_range: ArrayLike = (-math.inf, math.inf),
    range_weight: float = EMPIRICAL,
    budget: int = 10**11,
) -> Outcome:
    """Run the baseline: for Nash if two players are `opposed`, and otherwise for CCE.

    With `coins`, a step pays 0 or the top of `reward_range`, by default 1/H; otherwise it pays its
    mean.
    `return_range` is taken to hold for the rest of an episode from any step on. Ranges may be
    per player. A `range_weight` of `KNOWN_VARIANCE` takes the sample variance for the true one,
    which proves nothing.
    """
    rng, live = np.random.default_rng(seed), _live_states(game)
    # Ranges are (low and high, players, 1), and those of what is left come one for each step.
    each = np.reshape((0, 1 / game.horizon) if reward_range is None else reward_range, (-1, 2, 1))
    prize = float(each.max()) if coins else None
    whole = np.reshape(return_range, (-1, 2, 1)).swapaxes(0, 1)
    ranges = np.clip(np.multiply.outer(range(game.horizon, 0, -1), each.swapaxes(0, 1)), *whole)
    cells = sum(outer_rows(game.legal_at(h))[live[h]].sum() for h in range(game.horizon))
    log = math.log(2 * (1 if opposed else len(game.players)) * cells / delta)
    steps = [Visits(game, step, prize, opposed) for step in range(game.horizon)]
    episodes = 0
    while True:
        widths, plan = _plan(game, steps, live, ranges, log, range_weight)
        bound = float(widths[0] if opposed else widths.sum())
        if bound <= epsilon or episodes >= budget:
            rows, shape = numbered(game.states), game.actions.shape
            layers = [Layer(rows, as_factors(joint, shape, opposed)) for joint in plan]
            return Outcome(episodes, bound, ep.MarkovPolicy(layers, game.actions))
        fresh = max(10, math.ceil(episodes * (GROWTH - 1)))
        episodes += fresh
        arrivals = rng.multinomial(fresh, game.initial)
        for visits, joint, playing in zip(steps, plan, live, strict=True):
            arrivals = visits.play(rng.multinomial(arrivals * playing, joint).ravel(), rng)


def _live_states(game: ep.MarkovGame) -> list[Bools]:
    """Per step, (S,): the states that can be reached and in which the episode is not over."""
    count, over = len(game.states), []
    ended = np.ones(count, dtype=bool)
    for step in reversed(range(game.horizon)):
        entries = game.transitions[step].tocoo()
        sources = entries.row // game.actions.cell_count
        leaves = np.bincount(sources, entries.data * (entries.col != sources), count) > 0
        ended = ended & ~leaves & ~game.rewards_at(step).any(axis=(0, 2))
        over.append(ended)
    reached, live = game.initial > 0, []
    for step, ended in enumerate(reversed(over)):
        live.append(reached & ~ended)
        played = outer_rows(game.legal_at(step)) & live[-1][:, None]
        reached = played.ravel() @ game.transitions[step] > 0
    return live


def _plan(
    game: ep.MarkovGame,
    steps: list[Visits],
    live: list[Bools],
    ranges: Floats,
    log: float,
    range_weight: float,
) -> tuple[Floats, list[Floats]]:
    """Each player's upper minus lower value at the start, and per step (S, profiles) to play."""
    shape = len(game.players), len(game.states), game.actions.cell_count
    upper = lower = np.zeros(shape[:2])
    plan = []
    for step in reversed(range(game.horizon)):
        visits, (low, high), bounds = steps[step], ranges[step], []
        counts = np.maximum(visits.counts, 1e-9)
        for sign, later in (1, upper), (-1, lower):
            means, variances = visits.moments(later)
            bonus = (
                np.sqrt(2 * variances * log / counts) + range_weight * (high - low) * log / counts
            )
            bounds.append(np.clip(means + sign * bonus, low, high).reshape(shape))
        allowed, states = outer_rows(game.legal_at(step)), live[step]
        joint = allowed / allowed.sum(axis=1, keepdims=True)
        seen = states & visits.counts.reshape(shape[1:]).any(axis=1)
        if seen.any():
            legal = [mask[seen] for mask in game.legal_at(step)]
            joint[seen] = Stages(bounds[0][:, seen], legal, as_concept("cce")).equilibria()
        upper, lower = ((table * joint).sum(axis=2) * states for table in bounds)
        plan.append(joint)
    return (upper - lower) @ game.initial, plan[::-1]
