"""Games with a declared shape: `SampledLinearGame` and `SampledConcaveGame`."""

from functools import partial

from equiprobe.engine.default_epsilon.pilots import concave_pilot, listed_pilot
from equiprobe.engine.problem import Judge, Maker, Problem
from equiprobe.families.concave.family import concave_method
from equiprobe.families.concave.game import SampledConcaveGame
from equiprobe.families.linear.family import linear_method
from equiprobe.families.linear.game import SampledLinearGame
from equiprobe.families.structured.game import StructuredGame
from equiprobe.families.table import problem as tables


def linear_problem(game: SampledLinearGame) -> Problem:
    """How a linear game is learned."""
    pilot = partial(listed_pilot, game.actions, game.declared)
    return _problem(game, linear_method, linear_method, "nash")._replace(pilot=pilot)


def concave_problem(game: SampledConcaveGame) -> Problem:
    """How a concave game is learned. Between opposed players, Nash is as easy to find as CCE."""
    concept, pilot = "nash" if game.declared.opposed else "cce", partial(concave_pilot, game)
    return _problem(game, concave_method, concave_method, concept)._replace(pilot=pilot)


def _problem(game: StructuredGame, find: Maker, judge: Judge, concept: str) -> Problem:
    return tables.problem(game.declared)._replace(
        kind=f"a {type(game).__name__}",
        methods={"adaptive": find},
        actions=game.actions,
        judge=judge,
        default_concept=concept,
    )
