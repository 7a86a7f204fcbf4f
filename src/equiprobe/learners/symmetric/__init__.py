"""Methods for role-symmetric games. They keep nothing for each profile."""

from equiprobe.concepts import Concept
from equiprobe.concepts.symmetric import check_symmetric_concept
from equiprobe.errors import InputError
from equiprobe.games import PolicyLike
from equiprobe.games.symmetric import SampledSymmetricGame
from equiprobe.games.symmetric_policy import as_symmetric_policy
from equiprobe.learners.method import LEARNING, Goal, Method, purpose_of
from equiprobe.learners.symmetric.finder import SymmetricFinder
from equiprobe.learners.symmetric.judge import SymmetricJudge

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
