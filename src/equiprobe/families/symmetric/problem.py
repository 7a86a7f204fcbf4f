"""Role-symmetric games: `SampledSymmetricGame`."""

from functools import partial

from equiprobe.engine.default_epsilon.pilots import role_pilot
from equiprobe.engine.problem import Maker, Problem
from equiprobe.families.symmetric.family import finding_method, judging_method
from equiprobe.families.symmetric.game import SampledSymmetricGame


def problem(game: SampledSymmetricGame) -> Problem:
    """How a `SampledSymmetricGame` is learned."""
    methods: dict[str, Maker] = {"adaptive": finding_method}
    kind, pilot = "a SampledSymmetricGame", partial(role_pilot, game)
    return Problem(kind, methods, game.actions, game.play, game.batched, pilot, judging_method)
