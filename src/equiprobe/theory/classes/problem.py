"""How a class of models is learned."""

from equiprobe.core.concepts import default_epsilon
from equiprobe.engine.problem import Problem
from equiprobe.theory.classes.adaptive import AdaptiveLearner, UniformLearner
from equiprobe.theory.classes.e2d import E2DPlus
from equiprobe.theory.classes.maexo import Maexo
from equiprobe.theory.problems import OutcomeCodec, on_engine

PROBLEM = Problem(
    "a class of models",
    {
        "adaptive": on_engine(AdaptiveLearner),
        "uniform": on_engine(UniformLearner),
        "e2d+": E2DPlus(),
        "maexo": on_engine(Maexo),
    },
    codec=OutcomeCodec,
    pilot=lambda sampled: default_epsilon(sampled.models.payoffs),
)
