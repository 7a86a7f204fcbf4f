"""Policies that are cheap to certify: each deviation gains little, or loses by a wide margin."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from equiprobe.arrays import Floats, Ints, sum_by
from equiprobe.certificates import CellBounds, Claim
from equiprobe.concepts import Deviations, action_values
from equiprobe.solvers.lp import minimise

COLUMNS_PER_PASS = 60
PRICING_PASSES = 3
MARGIN_STEPS = 5


class Ladder(NamedTuple):
    """A convex cost of a slot's best gain t: the sum of `weights * max(t + margins, 0)`."""

    margins: Floats
    weights: Floats

    @classmethod
    def between(cls, narrowest: float, widest: float) -> "Ladder":
        """A cost that keeps falling, ever more slowly, as the margin grows across this span."""
        margins = np.geomspace(min(narrowest, widest / 16), widest, MARGIN_STEPS)
        slopes = np.append(1.0, 0.4 * margins[0] / margins)
        return cls(np.append(0.0, margins), slopes - np.append(slopes[1:], 0.0))

    def cost(self, gains: Floats) -> Floats:
        """The cost of each gain."""
        return sum(
            (weight * np.maximum(gains + margin, 0) for margin, weight in zip(*self, strict=True)),
            start=np.zeros_like(gains),
        )


def cheapest_cell(payoffs: Floats, ladder: Ladder) -> int:
    """The profile whose players are kept there most firmly."""
    cost = np.zeros(payoffs.shape[1:])
    for player, table in enumerate(payoffs):
        if table.shape[player] > 1:
            ranked = np.partition(table, -2, axis=player)
            second, best = (np.take(ranked, [place], axis=player) for place in (-2, -1))
            cost += ladder.cost(np.where(table == best, second, best) - table)
    return int(cost.argmin())


def cheapest_joint(
    deviations: Deviations,
    payoffs: Floats,
    ladder: Ladder,
    start: Floats,
    tolerance: float,
    offsets: Floats | None = None,
) -> Floats:
    """A joint policy of low cost, by column generation from the support of `start`.

    The search is cut short once the gap is within `tolerance`: the next one goes on from here.
    `offsets` are added to the options' gains.
    """
    scale = ladder.margins[-1]
    welfare = (payoffs / np.maximum(np.ptp(payoffs.reshape(len(payoffs), -1), axis=1), 1e-300)[
        (slice(None),) + (None,) * start.ndim
    ]).sum(axis=0)
    cells = np.union1d(np.flatnonzero(start), _smallest(-welfare.ravel(), COLUMNS_PER_PASS))
    joint = start
    passes = 0
    while solved := _solve_on_cells(deviations, payoffs / scale, ladder, cells, offsets):
        joint, costs = solved
        passes += 1
        costs[cells] = 0
        entering = _smallest(costs, COLUMNS_PER_PASS)
        entering = entering[costs[entering] < -1e-7]
        if not len(entering):
            break
        if passes >= PRICING_PASSES and (
            offsets is not None
            or deviations.slot_gains(deviations.gains(payoffs, joint)).sum() <= tolerance
        ):
            break
        cells = np.union1d(cells, entering)
    return joint


def _solve_on_cells(
    deviations: Deviations, payoffs: Floats, ladder: Ladder, cells: Ints, offsets: Floats | None
) -> tuple[Floats, Floats] | None:
    """The cheapest policy on these cells, and every cell's reduced cost. Payoffs are scaled."""
    scale, rungs = ladder.margins[-1], len(ladder.margins)
    moves = deviations.moves(cells)
    real = moves.option != deviations.stay[deviations.option_slot[moves.option]]
    if not real.any():
        return None
    options, rows = np.unique(moves.option[real], return_inverse=True)
    slots, option_slot = np.unique(deviations.option_slot[options], return_inverse=True)
    gains = sparse.coo_array(
        (deviations.move_gains(moves, cells, payoffs)[real], (rows, moves.source[real])),
        shape=(len(options), len(cells)),
    )
    reached = (deviations.slots_at(cells)[:, None, :] == slots[:, None]).any(axis=0)
    tops = sparse.eye_array(len(slots), format="csr")
    # Columns: the cells' masses, each slot's best gain, and its excess over each margin.
    # A margin is per unit of the slot's mass, so that a rare recommendation weighs little.
    matrix = sparse.block_array(
        [
            [gains, -tops[option_slot], None],
            [
                sparse.coo_array(np.kron(ladder.margins[:, None] / scale, reached)),
                sparse.vstack([tops] * rungs),
                -sparse.eye_array(rungs * len(slots)),
            ],
            [np.ones((1, len(cells))), None, None],
        ]
    )
    upper = np.zeros(matrix.shape[0])
    if offsets is not None:
        upper[: len(options)] = -offsets[options] / scale
    lower = np.full(len(upper), -np.inf)
    lower[-1] = upper[-1] = 1
    cost = np.append(np.zeros(len(cells) + len(slots)), np.repeat(ladder.weights, len(slots)))
    least = np.zeros(len(cost))
    least[len(cells) : len(cells) + len(slots)] = -np.inf
    solution = minimise(cost, matrix, (lower, upper), (least, np.inf))
    if solution is None:
        return None
    joint = np.zeros(deviations.shape)
    joint.flat[cells] = _cleaned(solution.variables[: len(cells)])
    option_prices = sum_by(options, -solution.duals[: len(options)], len(deviations.option_slot))
    rung_prices = -solution.duals[len(options) : -1].reshape(rungs, -1)
    slot_prices = sum_by(slots, ladder.margins / scale @ rung_prices, len(deviations.slot_player))
    costs = deviations.cell_gains(payoffs, option_prices).ravel() - solution.duals[-1]
    return joint, costs + slot_prices[deviations.slots_at(np.arange(joint.size))].sum(axis=0)


def least_joint_gap(deviations: Deviations, bounds: CellBounds) -> float:
    """A gap that no joint policy beats in any game within the bounds."""
    if not np.isfinite(bounds).all():
        return 0.0
    cells = np.arange(bounds.lower[0].size)
    moves = deviations.moves(cells)
    gains = sparse.csr_array(
        (deviations.move_gains(moves, cells, *bounds), (moves.option, moves.source)),
        shape=(len(deviations.option_slot), len(cells)),
    )
    scale = max(abs(gains).max(), 1e-300)
    tops = sparse.eye_array(len(deviations.slot_player), format="csr")[deviations.option_slot]
    solution = minimise(
        np.append(np.zeros(len(cells)), np.ones(tops.shape[1])),
        sparse.block_array([[gains / scale, -tops], [np.ones((1, len(cells))), None]]),
        (np.append(np.full(gains.shape[0], -np.inf), 1), np.append(np.zeros(gains.shape[0]), 1)),
    )
    if solution is None:
        return 0.0
    # Any mixture of deviations proves a bound, whatever the solver's rounding.
    mixture = np.maximum(-solution.duals[:-1], 0)
    mixture /= max(np.add.reduceat(mixture, deviations.slot_start).max(), 1)
    return float((mixture @ gains).min())


def cheapest_mixtures(
    claim: Claim,
    payoffs: Floats,
    centre: list[Floats],
    offsets: Floats,
    radius: float,
) -> list[Floats]:
    """Mixtures near `centre` that minimise the claim, with `offsets` added to its options.

    The gains are linearised at the centre, which is exact in a two-player constant-sum game.
    No probability moves by more than `radius`.
    """
    counts, mirrored = [len(mixture) for mixture in centre], claim.mirrored
    speakers = range(1 if mirrored else len(counts))
    blocks = [
        [_gain_slopes(payoffs[player], centre, player, mover) for mover in range(len(counts))]
        for player in speakers
    ]
    slopes = claim.factor * (blocks[0][0] + blocks[0][1] if mirrored else np.block(blocks))
    point = np.concatenate([centre[player] for player in speakers])
    # Each mover's slopes, applied to their own mixture, give the gains at the centre once.
    constants = offsets - slopes @ point * (1 - 1 / len(counts))
    scale = max(np.abs(slopes).max(), 1e-300)
    own = np.eye(len(speakers))[claim.slot]
    matrix = np.block([[slopes / scale, -own], [own.T, np.zeros((len(speakers),) * 2)]])
    ones, free = np.ones(len(speakers)), np.full(len(speakers), np.inf)
    solution = minimise(
        np.append(np.zeros(len(point)), ones),
        matrix,
        (np.append(np.full(len(point), -np.inf), ones), np.append(-constants / scale, ones)),
        (np.append(np.maximum(point - radius, 0), -free), np.append(point + radius, free)),
    )
    if solution is None:
        return centre
    mixtures = [_cleaned(part) for part in np.split(solution.variables[: len(point)], claim.start[1:])]
    return mixtures * 2 if mirrored else mixtures


def _gain_slopes(table: Floats, centre: list[Floats], player: int, mover: int) -> Floats:
    """The gain of each of the player's actions (rows) if the mover played each of theirs."""
    if mover == player:
        values = action_values(table, centre, [player])
        return values[:, None] - values
    pair = action_values(table, centre, [player, mover])
    pair = pair if player < mover else pair.T
    return pair - centre[player] @ pair


def _smallest(values: Floats, count: int) -> Ints:
    return np.argpartition(values, min(count, len(values)) - 1)[:count]


def _cleaned(probabilities: Floats) -> Floats:
    """Without the dust that a solver leaves, each speck of which would have to be sampled."""
    kept = np.where(probabilities > 1e-9, probabilities, 0.0)
    cleaned: Floats = kept / kept.sum()
    return cleaned
