"""The kinds of problem that can be sampled, and the methods that serve each."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.concepts import Concept
from equiprobe.errors import InputError
from equiprobe.games import (
    ActionSets,
    FiniteClass,
    PartialMonitoring,
    SampledClass,
    SampledGame,
    SampledMonitoring,
)
from equiprobe.learners import Goal, Method, finding_method
from equiprobe.learners.classes.adaptive import AdaptiveLearner, UniformLearner
from equiprobe.learners.classes.e2d import E2DPlus
from equiprobe.learners.classes.maexo import Maexo
from equiprobe.learners.monitoring import AdaptiveMonitor, UniformMonitor
from equiprobe.runs.loop import Simulator

DEFAULT_METHOD = "adaptive"

Sampled = SampledGame | SampledClass | SampledMonitoring
MethodLike = str | E2DPlus
Maker = Callable[[Any, Concept, Goal], Method]


class Problem(NamedTuple):
    """What the verbs need to know of anything that can be sampled.

    Attributes:
        kind: What messages call it.
        methods: The learners, by name.
        actions: Per player, the actions.
        simulator: None if the user runs it, by ask and tell.
        batched: Whether the simulator takes many decisions at once.
        reward_width: The widest range of rewards, if it is known.
    """

    kind: str
    methods: dict[str, Maker]
    actions: ActionSets
    simulator: Simulator | None
    batched: bool
    reward_width: float | None

    def maker(self, method: MethodLike) -> Maker:
        """The learner that a user's `method` names."""
        name = "e2d+" if isinstance(method, E2DPlus) else method
        if not isinstance(name, str) or name.lower() not in self.methods:
            raise InputError(
                f"there is no method {name!r} for {self.kind}; "
                f"choose from {', '.join(self.methods)}"
            )
        return method if isinstance(method, E2DPlus) else self.methods[name.lower()]


def _game(game: SampledGame) -> Problem:
    width = None if game.reward_range is None else float(np.diff(game.reward_range).max())
    methods: dict[str, Maker] = {"adaptive": finding_method}
    return Problem("a SampledGame", methods, game.actions, game.play, game.batched, width)


def _finite_class(sampled: SampledClass) -> Problem:
    methods: dict[str, Maker] = {
        "adaptive": AdaptiveLearner,
        "uniform": UniformLearner,
        "e2d+": E2DPlus(),
        "maexo": Maexo,
    }
    models = sampled.models
    width = _widest(models.payoffs.swapaxes(0, 1))
    return Problem("a class of models", methods, models.actions, sampled.observe, False, width)


def _monitoring(sampled: SampledMonitoring) -> Problem:
    methods: dict[str, Maker] = {"adaptive": AdaptiveMonitor, "uniform": UniformMonitor}
    game = sampled.game
    width = _widest(game.loss[None])
    return Problem("partial monitoring", methods, game.actions, sampled.observe, False, width)


def _widest(tables: Floats) -> float:
    """The largest range within one of the tables; 1 if each is constant."""
    return max(float(np.ptp(table)) for table in tables) or 1.0


KINDS: dict[type[Any], Callable[[Any], Problem]] = {
    SampledGame: _game,
    SampledClass: _finite_class,
    SampledMonitoring: _monitoring,
}


def as_problem(game: Sampled) -> Problem:
    """Look up what the user passed."""
    for kind, describe in KINDS.items():
        if isinstance(game, kind):
            return describe(game)
    name = type(game).__name__
    if isinstance(game, FiniteClass | PartialMonitoring):
        raise InputError(f"a {name} needs a simulator: pass its .sampled(observe)")
    raise InputError(f"expected a SampledGame, not {name}; for known payoffs, call solve or gap")
