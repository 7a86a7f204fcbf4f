"""Solving a `SymmetricGame`."""

from equiprobe.core.arrays import Floats
from equiprobe.core.concepts import Concept
from equiprobe.core.errors import InputError, NoEquilibriumError
from equiprobe.core.policies import PolicyLike
from equiprobe.core.results import Solution
from equiprobe.engine.known import ACCEPTED_GAP, Known
from equiprobe.families.symmetric.game import SymmetricGame
from equiprobe.families.symmetric.gap import DeviationPayoffs, check_symmetric_concept
from equiprobe.families.symmetric.policy import SymmetricPolicy, as_symmetric_policy
from equiprobe.families.symmetric.solver import symmetric_equilibrium
from equiprobe.solvers import Objective


def _solve(game: SymmetricGame, concept: Concept, objective: Objective | None) -> Solution:
    check_symmetric_concept(concept)
    if objective is not None:
        raise InputError(f"a SymmetricGame has no objective={objective!r}; leave it out")
    roles, payoffs = game.roles, DeviationPayoffs(game)
    point = symmetric_equilibrium(roles, payoffs.linearise)
    if point is not None:
        policy = SymmetricPolicy(roles.split(point), roles)
        gaps = payoffs.role_gaps(policy.point)[roles.role_of_player]
        if gaps.sum() <= ACCEPTED_GAP * payoffs.widths.max():
            values = payoffs.role_values(policy.point)[roles.role_of_player]
            return Solution(concept.name, policy, float(gaps.sum()), gaps, values)
    raise NoEquilibriumError(
        "the search for a symmetric equilibrium failed, though one exists. "
        "If a few payoffs dwarf the rest, bring them closer"
    )


def _player_gaps(game: SymmetricGame, concept: Concept, policy: PolicyLike) -> Floats:
    check_symmetric_concept(concept)
    point = as_symmetric_policy(policy, game.roles).point
    return DeviationPayoffs(game).role_gaps(point)[game.roles.role_of_player]


KNOWN = Known(_solve, _player_gaps)
