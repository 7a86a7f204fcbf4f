"""Role-symmetric games: `SymmetricGame` and `SampledSymmetricGame`."""

from equiprobe.api.families.problem import ACCEPTED_GAP, Known, Maker, Problem
from equiprobe.arrays import Floats
from equiprobe.certificates.symmetric.claims import role_stakes
from equiprobe.concepts import Concept
from equiprobe.concepts.symmetric import DeviationPayoffs, check_symmetric_concept
from equiprobe.errors import InputError, NoEquilibriumError
from equiprobe.games import PolicyLike
from equiprobe.games.symmetric import SampledSymmetricGame, SymmetricGame
from equiprobe.games.symmetric_policy import SymmetricPolicy, as_symmetric_policy
from equiprobe.learners.symmetric import finding_method, judging_method
from equiprobe.results import Solution
from equiprobe.solvers import Objective
from equiprobe.solvers.symmetric import symmetric_equilibrium


def problem(game: SampledSymmetricGame) -> Problem:
    """How a `SampledSymmetricGame` is learned."""
    methods: dict[str, Maker] = {"adaptive": finding_method}
    # With the players' ranges added up, the default epsilon is a share of the range for each.
    kind, width = "a SampledSymmetricGame", float(role_stakes(game).sum())
    return Problem(kind, methods, game.actions, game.play, game.batched, width, judging_method)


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
