"""Problems whose samples are one of a few outcomes: classes of models and partial monitoring."""

from equiprobe.core.concepts import default_epsilon
from equiprobe.engine.problem import Maker, Problem
from equiprobe.theory.classes.adaptive import AdaptiveLearner, UniformLearner
from equiprobe.theory.classes.e2d import E2DPlus
from equiprobe.theory.classes.game import SampledClass
from equiprobe.theory.classes.maexo import Maexo
from equiprobe.theory.monitoring.game import SampledMonitoring
from equiprobe.theory.monitoring.learner import AdaptiveMonitor, UniformMonitor


def class_problem(sampled: SampledClass) -> Problem:
    """How a class of models is learned."""
    methods: dict[str, Maker] = {
        "adaptive": AdaptiveLearner,
        "uniform": UniformLearner,
        "e2d+": E2DPlus(),
        "maexo": Maexo,
    }
    models = sampled.models
    epsilon = default_epsilon(models.payoffs)
    return Problem("a class of models", methods, models.actions, sampled.observe, False, epsilon)


def monitoring_problem(sampled: SampledMonitoring) -> Problem:
    """How a partial-monitoring game is learned."""
    methods: dict[str, Maker] = {"adaptive": AdaptiveMonitor, "uniform": UniformMonitor}
    game = sampled.game
    epsilon = default_epsilon(game.loss.T[:, None])
    return Problem("partial monitoring", methods, game.actions, sampled.observe, False, epsilon)
