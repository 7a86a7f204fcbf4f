"""Games with a declared shape: `SampledLinearGame` and `SampledConcaveGame`."""

from functools import partial
from typing import Any

from equiprobe.api.families import tables
from equiprobe.api.families.problem import Judge, Maker, Problem
from equiprobe.concepts import Concept
from equiprobe.games import SampledConcaveGame, SampledLinearGame
from equiprobe.games.structured import StructuredGame
from equiprobe.learners import Goal, Method
from equiprobe.learners.concave.structure import ConcaveStructure
from equiprobe.learners.default_epsilon.pilots import concave_pilot, listed_pilot
from equiprobe.learners.linear.structure import LinearStructure
from equiprobe.learners.structured.method import StructuredMethod


def linear_problem(game: SampledLinearGame) -> Problem:
    """How a linear game is learned."""
    pilot = partial(listed_pilot, game.actions, game.declared)
    return _problem(game, _linear, _linear, "nash")._replace(pilot=pilot)


def concave_problem(game: SampledConcaveGame) -> Problem:
    """How a concave game is learned. Between opposed players, Nash is as easy to find as CCE."""
    concept, pilot = "nash" if game.declared.opposed else "cce", partial(concave_pilot, game)
    return _problem(game, _concave, _concave, concept)._replace(pilot=pilot)


def _problem(game: StructuredGame, find: Maker, judge: Judge, concept: str) -> Problem:
    return tables.problem(game.declared)._replace(
        kind=f"a {type(game).__name__}",
        methods={"adaptive": find},
        actions=game.actions,
        judge=judge,
        default_concept=concept,
    )


def _linear(game: SampledLinearGame, concept: Concept, goal: Goal, policy: Any = None) -> Method:
    return StructuredMethod(LinearStructure(game, concept), concept, goal, policy)


def _concave(game: SampledConcaveGame, concept: Concept, goal: Goal, policy: Any = None) -> Method:
    return StructuredMethod(ConcaveStructure(game, concept, goal.epsilon), concept, goal, policy)
