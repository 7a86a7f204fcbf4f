"""Exact values and gaps in a known game."""

from collections.abc import Sequence

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.core.concepts.concept import Concept
from equiprobe.core.normal_form import NormalFormGame
from equiprobe.core.policies import Policy

# Where the user names no epsilon, it is this share of the spread of the rewards,
SPREAD_SHARE = 0.05
# or this share of what the players typically gain by a change of action, if that is less.
GAIN_SHARE = 0.2


def default_epsilon(tables: Floats) -> float:
    """For a game that is one of these tables of mean rewards, (models, K, A1, ..., AK)."""
    players = range(tables.shape[1])
    spread = max(float(np.ptp(tables[:, player])) for player in players) or 1.0
    changes = (np.ptp(tables[:, player], axis=1 + player) for player in players)
    gains = np.sum([own.reshape(len(tables), -1).max(axis=1) for own in changes], axis=0)
    typical = float(np.median(gains[gains > 0])) if gains.any() else np.inf
    return min(SPREAD_SHARE * spread, GAIN_SHARE * typical)


def exact_player_gaps(game: NormalFormGame, policy: Policy, concept: Concept) -> Floats:
    """Each player's best gain from deviating, never below 0. Their sum is the paper's h."""
    deviations = concept.deviations(game.actions)
    # Gains ignore a shift in payoffs, and a large shift would drown them in rounding.
    lowest = game.payoffs.min(axis=tuple(range(1, game.payoffs.ndim)), keepdims=True)
    return deviations.player_gaps(deviations.gains(game.payoffs - lowest, policy.to_array()))


def exact_values(game: NormalFormGame, policy: Policy) -> Floats:
    """Each player's mean payoff under the policy."""
    return game.payoffs.reshape(len(game.payoffs), -1) @ policy.to_array().ravel()


def action_values(table: Floats, mixtures: Sequence[Floats], kept: Sequence[int]) -> Floats:
    """A table (A1, ..., AK) averaged over the mixtures of all but the `kept` players.

    The axes that remain are in the players' order.
    """
    for player in reversed(range(table.ndim)):
        if player not in kept:
            table = np.moveaxis(table, player, -1) @ mixtures[player]
    return table
