"""Problems whose samples are one of a few outcomes: classes of models and partial monitoring."""

from collections.abc import Callable
from typing import Any

from equiprobe.core.concepts import Concept, default_epsilon
from equiprobe.engine.engine import Engine
from equiprobe.engine.family import Family
from equiprobe.engine.problem import Maker, Problem
from equiprobe.engine.run import Run
from equiprobe.theory.classes.adaptive import AdaptiveLearner, UniformLearner
from equiprobe.theory.classes.e2d import E2DPlus
from equiprobe.theory.classes.game import SampledClass
from equiprobe.theory.classes.maexo import Maexo
from equiprobe.theory.counting import PURPOSE
from equiprobe.theory.monitoring.family import AdaptiveMonitor, UniformMonitor
from equiprobe.theory.monitoring.game import SampledMonitoring


def class_problem(sampled: SampledClass) -> Problem:
    """How a class of models is learned."""
    methods: dict[str, Maker] = {
        "adaptive": _maker(AdaptiveLearner),
        "uniform": _maker(UniformLearner),
        "e2d+": E2DPlus(),
        "maexo": _maker(Maexo),
    }
    models = sampled.models
    epsilon = default_epsilon(models.payoffs)
    return Problem("a class of models", methods, models.actions, sampled.observe, False, epsilon)


def monitoring_problem(sampled: SampledMonitoring) -> Problem:
    """How a partial-monitoring game is learned."""
    methods: dict[str, Maker] = {
        "adaptive": _maker(AdaptiveMonitor),
        "uniform": _maker(UniformMonitor),
    }
    game = sampled.game
    epsilon = default_epsilon(game.loss.T[:, None])
    return Problem("partial monitoring", methods, game.actions, sampled.observe, False, epsilon)


def _maker(family: Callable[[Any, Concept, Run[Any]], Family[Any]]) -> Maker:
    return lambda problem, concept, goal: Engine(family(problem, concept, Run(goal, PURPOSE)))
