"""Games with state: `SampledMarkovGame`."""

import numpy as np

from equiprobe.api.families.problem import Maker, Problem
from equiprobe.games import SampledMarkovGame
from equiprobe.learners.markov import finding_method, judging_method


def problem(game: SampledMarkovGame) -> Problem:
    """How a `SampledMarkovGame` is learned."""
    width = float(np.diff(game.return_limits).max())
    methods: dict[str, Maker] = {"adaptive": finding_method}
    return Problem("a Markov game", methods, game.actions, game.play, False, width, judging_method)
