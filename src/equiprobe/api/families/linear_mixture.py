"""Markov games with known features: `SampledLinearMixtureGame`."""

from equiprobe.api.families import markov
from equiprobe.api.families.problem import Problem
from equiprobe.games.linear_mixture import SampledLinearMixtureGame
from equiprobe.learners.linear_mixture import finding_method, judging_method


def problem(game: SampledLinearMixtureGame) -> Problem:
    """How a `SampledLinearMixtureGame` is learned."""
    return markov.problem(game)._replace(
        kind="a linear mixture game", methods={"adaptive": finding_method}, judge=judging_method
    )
