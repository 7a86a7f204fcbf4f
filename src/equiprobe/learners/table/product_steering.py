"""Independent mixtures that lower a gap, by one linear program in the players' probabilities."""

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.certificates import Claim
from equiprobe.concepts import action_values
from equiprobe.learners.table.joint_steering import without_dust
from equiprobe.solvers.lp import minimise


def cheapest_mixtures(
    claim: Claim, payoffs: Floats, centre: list[Floats], offsets: Floats, radius: float
) -> list[Floats]:
    """Mixtures near `centre` that minimise a Nash gap, with `offsets` added to its options.

    The gains are linearised at the centre, which is exact in a two-player constant-sum game.
    No probability moves by more than `radius`.
    """
    players = range(len(centre))
    speakers = players[:1] if claim.mirrored else players
    blocks = [
        [_gain_slopes(payoffs[player], centre, player, mover) for mover in players]
        for player in speakers
    ]
    slopes = claim.factor * (blocks[0][0] + blocks[0][1] if claim.mirrored else np.block(blocks))
    point = np.concatenate([centre[player] for player in speakers])
    # Each mover's slopes, applied to their own mixture, give the gains at the centre once over.
    constants = offsets - slopes @ point * (1 - 1 / len(players))
    scale = np.abs(slopes).max() or 1.0
    # Columns: the probabilities, then each player's best gain.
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
    mixtures = list(map(without_dust, np.split(solution.variables[: len(point)], claim.start[1:])))
    return mixtures * 2 if claim.mirrored else mixtures


def _gain_slopes(table: Floats, centre: list[Floats], player: int, mover: int) -> Floats:
    """The gain of each of the player's actions (rows) if the mover played each of theirs."""
    if mover == player:
        values = action_values(table, centre, [player])
        return values[:, None] - values
    pair = action_values(table, centre, [player, mover])
    pair = pair if player < mover else pair.T
    return pair - centre[player] @ pair
