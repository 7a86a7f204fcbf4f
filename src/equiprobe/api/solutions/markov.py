"""Solving a `MarkovGame`."""

import numpy as np

from equiprobe.api.solutions.exact import ACCEPTED_GAP, Known
from equiprobe.arrays import Floats
from equiprobe.concepts import Concept
from equiprobe.concepts.markov import markov_values
from equiprobe.errors import NoEquilibriumError
from equiprobe.games import MarkovGame
from equiprobe.results import Solution
from equiprobe.solvers import Objective, payoff_ranges
from equiprobe.solvers.backward import backward_induction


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
