"""Problems whose samples are one of a few outcomes: classes of models and partial monitoring."""

from equiprobe.api.families.problem import Maker, Problem
from equiprobe.concepts import default_epsilon
from equiprobe.games import SampledClass, SampledMonitoring
from equiprobe.learners.classes.adaptive import AdaptiveLearner, UniformLearner
from equiprobe.learners.classes.e2d import E2DPlus
from equiprobe.learners.classes.maexo import Maexo
from equiprobe.learners.monitoring import AdaptiveMonitor, UniformMonitor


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
