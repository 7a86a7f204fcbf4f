"""How a game of partial monitoring is learned."""

from equiprobe.core.concepts import default_epsilon
from equiprobe.engine.problem import Problem
from equiprobe.theory.monitoring.family import AdaptiveMonitor, UniformMonitor
from equiprobe.theory.problems import OutcomeCodec, on_engine

PROBLEM = Problem(
    "partial monitoring",
    {"adaptive": on_engine(AdaptiveMonitor), "uniform": on_engine(UniformMonitor)},
    codec=OutcomeCodec,
    pilot=lambda sampled: default_epsilon(sampled.game.loss.T[:, None]),
)
