"""Problems whose samples are one of a few outcomes: classes of models and partial monitoring."""

import numpy as np

from equiprobe.api.families.problem import Maker, Problem
from equiprobe.arrays import Floats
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
    width = _widest(models.payoffs.swapaxes(0, 1))
    return Problem("a class of models", methods, models.actions, sampled.observe, False, width)


def monitoring_problem(sampled: SampledMonitoring) -> Problem:
    """How a partial-monitoring game is learned."""
    methods: dict[str, Maker] = {"adaptive": AdaptiveMonitor, "uniform": UniformMonitor}
    game = sampled.game
    width = _widest(game.loss[None])
    return Problem("partial monitoring", methods, game.actions, sampled.observe, False, width)


def _widest(tables: Floats) -> float:
    """The largest range within one of the tables; 1 if each is constant."""
    return max(float(np.ptp(table)) for table in tables) or 1.0
