"""Methods for role-symmetric games. They keep nothing for each profile."""

from equiprobe.core.concepts import Concept
from equiprobe.core.errors import InputError
from equiprobe.core.policies import PolicyLike
from equiprobe.engine.method import LEARNING, Goal, Method, purpose_of
from equiprobe.families.symmetric.finder import SymmetricFinder
from equiprobe.families.symmetric.game import SampledSymmetricGame
from equiprobe.families.symmetric.gap import check_symmetric_concept
from equiprobe.families.symmetric.judge import SymmetricJudge
from equiprobe.families.symmetric.policy import as_symmetric_policy

# The model holds about the cube of this many numbers.
MAX_STRATEGIES = 150


def finding_method(game: SampledSymmetricGame, concept: Concept, goal: Goal) -> Method:
    """The method that finds a symmetric equilibrium and certifies it."""
    _check(game, concept)
    return SymmetricFinder(game, concept.name, goal, LEARNING)


def judging_method(
    game: SampledSymmetricGame, concept: Concept, goal: Goal, policy: PolicyLike
) -> Method:
    """The method that bounds a given symmetric policy's gap from both sides."""
    _check(game, concept)
    point = as_symmetric_policy(policy, game.roles).point
    return SymmetricJudge(game, concept.name, goal, purpose_of(point.tobytes()), point)


def _check(game: SampledSymmetricGame, concept: Concept) -> None:
    check_symmetric_concept(concept)
    if (count := len(game.roles.owner)) > MAX_STRATEGIES:
        raise InputError(
            f"the roles have {count:,} strategies in all, and the limit for a simulator is "
            f"{MAX_STRATEGIES}"
        )
