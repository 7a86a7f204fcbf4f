"""Games with one action per player: `NormalFormGame` and `SampledGame`."""

import numpy as np

from equiprobe.api.families.problem import ACCEPTED_GAP, Known, Maker, Problem
from equiprobe.arrays import Floats
from equiprobe.concepts import Concept, exact_player_gaps, exact_values
from equiprobe.errors import NoEquilibriumError
from equiprobe.games import NormalFormGame, Policy, PolicyLike, SampledGame
from equiprobe.learners import finding_method, judging_method
from equiprobe.results import Solution
from equiprobe.solvers import Objective, find_equilibrium, payoff_ranges


def problem(game: SampledGame) -> Problem:
    """How a `SampledGame` is learned."""
    width = None if game.reward_range is None else float(np.diff(game.reward_range).max())
    methods: dict[str, Maker] = {"adaptive": finding_method}
    return Problem(
        "a SampledGame", methods, game.actions, game.play, game.batched, width, judging_method
    )


def verified(game: NormalFormGame, policy: Policy, concept: Concept) -> Solution:
    """The policy with its figures, recomputed from the user's own payoffs."""
    gaps, allowed = (
        exact_player_gaps(game, policy, concept),
        ACCEPTED_GAP * payoff_ranges(game.payoffs),
    )
    if not (np.all(gaps <= allowed) and gaps.sum() <= allowed.max()):
        raise NoEquilibriumError(
            f"rounding defeated the search: the players still gain {gaps.tolist()} by deviating. "
            f"If a few payoffs dwarf the rest, bring them closer"
        )
    return Solution(concept.name, policy, float(gaps.sum()), gaps, exact_values(game, policy))


def _solve(game: NormalFormGame, concept: Concept, objective: Objective | None) -> Solution:
    return verified(game, find_equilibrium(game, concept, objective), concept)


def _player_gaps(game: NormalFormGame, concept: Concept, policy: PolicyLike) -> Floats:
    return exact_player_gaps(game, concept.admit(policy, game.actions), concept)


KNOWN = Known(_solve, _player_gaps)
