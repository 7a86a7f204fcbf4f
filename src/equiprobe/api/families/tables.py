"""Games with one action per player: `NormalFormGame` and `SampledGame`."""

from functools import partial

import numpy as np

from equiprobe.api.families.problem import ACCEPTED_GAP, Known, Maker, Problem
from equiprobe.arrays import Floats
from equiprobe.concepts import Concept, exact_player_gaps, exact_values
from equiprobe.errors import NoEquilibriumError
from equiprobe.games import NormalFormGame, Policy, PolicyLike, SampledGame
from equiprobe.learners import Goal, Method, many, table
from equiprobe.learners.many.maexo import ClosedForms
from equiprobe.results import Solution
from equiprobe.solvers import Objective, find_equilibrium, payoff_ranges


def problem(game: SampledGame) -> Problem:
    """How a `SampledGame` is learned."""
    width = None if game.reward_range is None else float(np.diff(game.reward_range).max())
    methods: dict[str, Maker] = {
        "adaptive": _finding_method,
        "maexo": partial(many.finding_method, dynamics=ClosedForms),
    }
    concept = "nash" if _fits_table(game) else "cce"
    return Problem(
        "a SampledGame",
        methods,
        game.actions,
        game.play,
        game.batched,
        width,
        _judging_method,
        concept,
    )


def _fits_table(game: SampledGame) -> bool:
    players = len(game.actions)
    return players <= table.MAX_PLAYERS and players * game.actions.cell_count <= table.MAX_PAYOFFS


def _finding_method(game: SampledGame, concept: Concept, goal: Goal) -> Method:
    return (table if _fits_table(game) else many).finding_method(game, concept, goal)


def _judging_method(game: SampledGame, concept: Concept, goal: Goal, policy: PolicyLike) -> Method:
    return (table if _fits_table(game) else many).judging_method(game, concept, goal, policy)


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
