"""How a `SampledLinearMixtureGame` is learned and stored."""

from typing import Any

import numpy as np

from equiprobe.engine.problem import Problem
from equiprobe.families.linear_mixture.family import finding_method, judging_method
from equiprobe.families.linear_mixture.features import StepFeatures
from equiprobe.families.markov.codec import MarkovCodec
from equiprobe.families.markov.problem import markov_pilot


class LinearMixtureCodec(MarkovCodec):
    """The features, and what is declared beside them, are part of the game."""

    declarations = (*MarkovCodec.declarations, "initial", "states", "norm_bound")
    tables = ("features",)

    def declared(self, name: str) -> Any:
        value = super().declared(name)
        return list(map(_sizes, value)) if name == "features" else value


def _sizes(step: StepFeatures) -> list[Any]:
    """What does not depend on the basis of the forms, which each computer chooses for itself."""
    squares = [(forms**2).sum(axis=-1).ravel() for forms in (step.rewards, step.chances)]
    weighted = [f"{each @ np.linspace(1, 2, len(each)):.7g}" for each in squares]
    return [step.sources, step.targets, *weighted]


PROBLEM = Problem(
    "a linear mixture game",
    {"adaptive": finding_method},
    judging_method,
    LinearMixtureCodec,
    markov_pilot,
)
