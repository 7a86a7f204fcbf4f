"""Independent mixtures that bring a steered audit to its end soonest.

The aim is to lower each slot's highest entry in the ledger. The mixtures that do exactly that play
few actions, chase the model's errors, and waste calls: a call informs all the players' deviations
only if each of them plays the action in doubt. So the maximum is blurred, and each player is drawn
toward an even spread over the actions whose entries are nearly the highest.
"""

from itertools import permutations

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.concepts import action_values
from equiprobe.families.table.blurred import BlurredProgram
from equiprobe.families.table.certificate.claims import Claim
from equiprobe.families.table.certificate.ledger import Standing
from equiprobe.families.table.joint_steering import without_dust
from equiprobe.families.table.model import Model

# In the ledger's units: how far a slot's maximum is blurred, how near to it an entry counts as
# tied, and the price of a mixture's chi-squared distance from the even spread.
BLUR = 1.5
TIE = 3.0
SPREAD = 4.0
# Gains are taken as linear in the mixtures. Where they are not, a squared step costs this share of
# the largest slope.
CURVATURE = 0.2
# The share that counts of the variance which the model's errors add to the entries.
DISTRUST = 0.3


def cheapest_mixtures(
    claim: Claim,
    model: Model,
    centre: list[Floats],
    standing: Standing,
    horizon: float,
    linear: bool,
) -> list[Floats]:
    """The mixtures to add to an audit of `centre`, for `horizon` more weight.

    Args:
        linear: Whether the gap is linear in the mixtures, as in a two-player constant-sum game.
    """
    players = range(len(centre))
    speakers = players[:1] if claim.mirrored else players
    blocks = [
        [_gain_slopes(model.means[player], centre, player, mover) for mover in players]
        for player in speakers
    ]
    slopes = blocks[0][0] + blocks[0][1] if claim.mirrored else np.block(blocks)
    slopes *= claim.factor * horizon
    point = np.concatenate([centre[player] for player in speakers])
    # Each mover's slopes, applied to their own mixture, give the gains at the centre once over.
    entries = standing.options + slopes @ point / len(players)
    entries -= claim.slot_maxima(entries)[claim.slot]
    even = (1 - entries / TIE) ** -2.0
    even /= claim.slot_sums(even)[claim.slot]
    rivals = 1 / claim.slot_sums(even**2)[claim.slot]
    spread = SPREAD * rivals * horizon / (horizon + standing.weight)
    caution = 0.0 if linear else CURVATURE * np.abs(slopes).max()
    errors = _squared_errors(model, centre, np.split(even, claim.start[1:]))[: len(point)]
    pull = spread + caution + DISTRUST * (claim.factor * horizon) ** 2 * errors
    program = BlurredProgram(
        slopes,
        offsets=entries - slopes @ point,
        blur=BLUR * rivals,
        pull=pull,
        aim=(spread * even + caution * point) / pull,
        own=np.eye(len(speakers))[claim.slot],
    )
    solution = program.solve(point)
    mixtures = list(map(without_dust, np.split(solution, claim.start[1:])))
    return mixtures * 2 if claim.mirrored else mixtures


def _squared_errors(model: Model, centre: list[Floats], tied: list[Floats]) -> Floats:
    """For each action, how unsure the model is of its effect on the others' `tied` options."""
    errors = [np.zeros(len(mixture)) for mixture in centre]
    squares, tied = [mixture**2 for mixture in centre], tied * (len(centre) // len(tied))
    for player, mover in permutations(range(len(centre)), 2):
        pair = action_values(model.doubts[player] ** 2, squares, [player, mover])
        errors[mover] += tied[player] @ (pair if player < mover else pair.T)
    return np.concatenate(errors)


def _gain_slopes(table: Floats, centre: list[Floats], player: int, mover: int) -> Floats:
    """The gain of each of the player's actions (rows) if the mover played each of theirs."""
    if mover == player:
        values = action_values(table, centre, [player])
        return values[:, None] - values
    pair = action_values(table, centre, [player, mover])
    pair = pair if player < mover else pair.T
    return pair - centre[player] @ pair
