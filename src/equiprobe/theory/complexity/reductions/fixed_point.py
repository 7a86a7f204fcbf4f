"""The policy behind Theorem 4.1, in which every player minimises a single-agent DEC at once."""

from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, minimize

from equiprobe.arrays import Floats
from equiprobe.core.policies import ProductPolicy, product_table
from equiprobe.theory.classes.kinds import GameClass
from equiprobe.theory.classes.tables import check_size
from equiprobe.theory.complexity.arguments import DEFAULT_SECONDS, Models, as_deadline, as_positive
from equiprobe.theory.complexity.at_reference import as_reference
from equiprobe.theory.complexity.gap_table import GapTable, Minimax, minimax
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.reductions.single_agent import as_games, from_seat

# How far the others may move from the policy towards one pure profile. The best move is of order
# 1 / gamma, so the shares are spread evenly in the logarithm.
SHARES = np.array([0.0, *4.0 ** np.arange(-4, 1)])
TOLERANCE = 1e-7
MAX_STEPS, POLISH_EVERY = 300, 40
WATCHED_ROWS = 200
_RESIDUAL = attrgetter("residual")


@dataclass(frozen=True, eq=False)
class FixedPoint:
    """A policy with `value <= single_agent.sum() + residual`, which is inequality (43).

    Attributes:
        policy: One mixture per player.
        value: The largest Nash gap less gamma times the distance, over the games. The regret
            offset DEC at the reference is at most this.
        single_agent: (K,), the regret offset DEC at gamma / K of each player's induced class.
        residual: What the players' own objectives exceed those by, in sum; 0 at a fixed point.
    """

    policy: ProductPolicy = field(repr=False)
    value: float
    single_agent: Floats
    residual: float


def fixed_point(
    games: Models, gamma: float, reference: ArrayLike, *, time_limit: float | None = DEFAULT_SECONDS
) -> FixedPoint:
    """Search for the fixed point in the proof of Theorem 4.1, by damped best responses.

    Each induced class holds the others' policy and its moves towards each of their pure profiles.
    That is a part of class (17), so `single_agent` is at most the paper's terms.

    Args:
        games: A `GameClass`.
        gamma: The price of distance.
        reference: One weight per game, or a law shaped like one game's observations.
        time_limit: Seconds, after which the least residual so far is returned; or None.
            A step under way is finished first.
    """
    deadline = as_deadline(time_limit)
    games, gamma = as_games(games), as_positive(gamma, "gamma")
    instance, shape = Instance(games), games.actions.shape
    law = np.square(as_reference(instance, reference, distributional=False).roots)
    seats = [_Seat(games, player, law, gamma / len(shape)) for player in range(len(shape))]
    mixtures = [np.full(count, 1 / count) for count in shape]
    best = trial = _Trial.at(seats, mixtures)
    weights = [reply.weights for reply in trial.replies]
    for step in range(MAX_STEPS):
        if best.residual <= TOLERANCE * instance.largest_gap or deadline.passed:
            break
        # Long steps settle a contraction quickly, and ever shorter ones calm a cycle.
        share = min(0.5, 4 / (step + 1))
        mixtures = _towards(mixtures, [reply.point for reply in trial.replies], share)
        weights = _towards(weights, [reply.weights for reply in trial.replies], share)
        trial = _Trial.at(seats, mixtures)
        best = min(best, trial, key=_RESIDUAL)
        if step % POLISH_EVERY == POLISH_EVERY - 1:
            polished = _polished(seats, mixtures, weights)
            best = min(best, _Trial.at(seats, polished), key=_RESIDUAL)
    joint = product_table(best.mixtures).ravel()
    return FixedPoint(
        policy=ProductPolicy(best.mixtures, games.actions),
        value=float((instance.gaps(joint) - gamma * instance.distances(law) @ joint).max()),
        single_agent=np.array([reply.lower for reply in best.replies]),
        residual=best.residual,
    )


class _Seat:
    """One player's objective in each induced model, as the others' policy varies."""

    def __init__(self, games: GameClass, player: int, law: Floats, price: float) -> None:
        laws, self._payoffs = from_seat(games, player)
        models, actions, profiles, outcomes = laws.shape
        check_size((len(SHARES) * profiles, max(models * actions, profiles)), "the induced class")
        reference = np.moveaxis(law.reshape(*games.actions.shape, outcomes), player, 0)
        self._affinities = np.sqrt(laws * reference.reshape(laws.shape[1:])).sum(axis=-1)
        self._player, self._price = player, price

    def objectives(self, mixtures: list[Floats]) -> GapTable:
        """Per induced model and own action, what is lost less the price of the distance."""
        others = np.ones((len(SHARES), 1, 1))
        for mix in mixtures[: self._player] + mixtures[self._player + 1 :]:
            moved = mix + SHARES[:, None, None] * (np.eye(len(mix)) - mix)
            others = np.array([np.kron(*pair) for pair in zip(others, moved, strict=True)])
        others = np.maximum(others.reshape(-1, others.shape[-1]), 0)
        values = self._payoffs @ others.T
        # The others' profile is seen, so moving their policy is a distance too.
        distances = 2 - 2 * self._affinities @ np.sqrt(others * others[0]).T
        rows = values.max(axis=1, keepdims=True) - values - self._price * distances
        return GapTable.of_rows(rows.swapaxes(1, 2).reshape(-1, rows.shape[1]))


class _Trial(NamedTuple):
    """A policy, each player's best reply to it, and what those replies would gain."""

    mixtures: list[Floats]
    replies: list[Minimax]
    residual: float

    @classmethod
    def at(cls, seats: list[_Seat], mixtures: list[Floats]) -> Self:
        tables = [seat.objectives(mixtures) for seat in seats]
        replies = [minimax(table) for table in tables]
        own = sum(table.gaps(mix).max() for table, mix in zip(tables, mixtures, strict=True))
        return cls(mixtures, replies, max(float(own) - sum(each.lower for each in replies), 0.0))


def _towards(starts: list[Floats], ends: list[Floats], share: float) -> list[Floats]:
    return [start + share * (end - start) for start, end in zip(starts, ends, strict=True)]


def _polished(seats: list[_Seat], mixtures: list[Floats], weights: list[Floats]) -> list[Floats]:
    """Minimise the residual locally, which also settles where best replies jump.

    A player's least objective is at least the least entry of any weighted mean of the models'
    rows. So the residual is a smooth program in the mixtures, those weights and two levels each.
    """
    count = len(seats)
    binding = [
        np.argsort(-each)[: 2 * len(mix)] for each, mix in zip(weights, mixtures, strict=True)
    ]
    # Only the rows near the top can bind in a local search.
    watched = [
        np.argsort(-seat.objectives(mixtures).gaps(mix))[:WATCHED_ROWS]
        for seat, mix in zip(seats, mixtures, strict=True)
    ]
    blocks = mixtures + [each[rows] for each, rows in zip(weights, binding, strict=True)]
    cuts = np.cumsum([len(block) for block in blocks])

    def slacks(point: Floats) -> Floats:
        *parts, levels = np.split(point, cuts)
        found = []
        for player, (most, least) in enumerate(levels.reshape(count, 2)):
            rows = seats[player].objectives(parts[:count]).linear
            found += [most - rows[watched[player]] @ parts[player]]
            found += [parts[count + player] @ rows[binding[player]] - least]
        return np.concatenate(found)

    costs = np.append(np.zeros(cuts[-1]), [1.0, -1.0] * count)
    sums = np.searchsorted(cuts, np.arange(len(costs)), side="right") == np.c_[: len(blocks)]
    found = minimize(
        costs.dot,
        np.concatenate([*blocks, np.zeros(2 * count)]),
        method="SLSQP",
        bounds=Bounds(np.where(costs, -np.inf, 0), np.inf),
        constraints=[NonlinearConstraint(slacks, 0, np.inf), LinearConstraint(1.0 * sums, 1, 1)],
        options={"maxiter": 30, "ftol": 1e-10},
    )
    parts = np.split(np.maximum(np.nan_to_num(found.x), 1e-300), cuts)[:count]
    return [part / part.sum() for part in parts]
