"""Games with state: `SampledMarkovGame`."""

from functools import partial

from equiprobe.engine.default_epsilon.pilots import markov_pilot
from equiprobe.engine.problem import Maker, Problem
from equiprobe.families.markov.game import SampledMarkovGame
from equiprobe.families.markov.methods import finding_method, judging_method


def problem(game: SampledMarkovGame) -> Problem:
    """How a `SampledMarkovGame` is learned."""
    pilot = partial(markov_pilot, game)
    methods: dict[str, Maker] = {"adaptive": finding_method}
    return Problem("a Markov game", methods, game.actions, game.play, False, pilot, judging_method)
