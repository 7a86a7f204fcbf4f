"""Markov games with known features: `SampledLinearMixtureGame`."""

from equiprobe.engine.problem import Problem
from equiprobe.families.linear_mixture.game import SampledLinearMixtureGame
from equiprobe.families.linear_mixture.methods import finding_method, judging_method
from equiprobe.families.markov import problem as markov


def problem(game: SampledLinearMixtureGame) -> Problem:
    """How a `SampledLinearMixtureGame` is learned."""
    return markov.problem(game)._replace(
        kind="a linear mixture game", methods={"adaptive": finding_method}, judge=judging_method
    )
