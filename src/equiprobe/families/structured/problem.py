"""Games with a declared shape: `SampledLinearGame` and `SampledConcaveGame`."""

from functools import partial
from typing import Any

from equiprobe.core.concepts import Concept
from equiprobe.engine.default_epsilon.pilots import concave_pilot, listed_pilot
from equiprobe.engine.method import Goal, Method
from equiprobe.engine.problem import Judge, Maker, Problem
from equiprobe.families.concave.game import SampledConcaveGame
from equiprobe.families.concave.structure import ConcaveStructure
from equiprobe.families.linear.game import SampledLinearGame
from equiprobe.families.linear.structure import LinearStructure
from equiprobe.families.structured.game import StructuredGame
from equiprobe.families.structured.method import StructuredMethod
from equiprobe.families.table import problem as tables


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
