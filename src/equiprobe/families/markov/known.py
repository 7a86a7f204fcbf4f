"""Solving a `MarkovGame`."""

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.concepts import Concept
from equiprobe.core.errors import NoEquilibriumError
from equiprobe.core.results import Solution
from equiprobe.engine.known import ACCEPTED_GAP, Known
from equiprobe.families.markov.backward import backward_induction
from equiprobe.families.markov.gap import markov_values
from equiprobe.families.markov.known_game import MarkovGame
from equiprobe.solvers import Objective, payoff_ranges


def _solve(game: MarkovGame, concept: Concept, objective: Objective | None) -> Solution:
    policy = backward_induction(game, concept, objective)
    values, gains = markov_values(game, policy, concept)
    gaps = np.maximum(gains, 0.0)
    rounding = 1e-14 * game.horizon**2 * np.abs(game.rewards).max()
    if gaps.sum() > ACCEPTED_GAP * game.horizon * payoff_ranges(game.rewards).max() + rounding:
        raise NoEquilibriumError(
            f"rounding defeated the search: the players still gain {gaps.tolist()} by deviating"
        )
    return Solution(concept.name, policy, float(gaps.sum()), gaps, values)


def _player_gaps(game: MarkovGame, concept: Concept, policy: object) -> Floats:
    return np.maximum(markov_values(game, policy, concept)[1], 0.0)


KNOWN = Known(_solve, _player_gaps)
