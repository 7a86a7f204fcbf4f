"""What classes and partial monitoring share: a call shows one of a few outcomes."""

from collections.abc import Callable, Sequence
from typing import Any

from equiprobe.core.concepts import Concept
from equiprobe.engine.codec import Codec, Outcome, Step
from equiprobe.engine.engine import Engine
from equiprobe.engine.family import Family
from equiprobe.engine.problem import Maker
from equiprobe.engine.run import Run
from equiprobe.theory.counting import PURPOSE
from equiprobe.theory.monitoring.game import as_symbol


class OutcomeCodec(Codec):
    """Its `game` is the class of models, or the game of partial monitoring, that is sampled."""

    tables = ("observations", "payoffs", "loss", "feedback")

    def __init__(self, sampled: Any) -> None:
        super().__init__(sampled.models if hasattr(sampled, "models") else sampled.game)
        self.simulator = sampled.observe

    def can_repeat(self, played: str | None) -> bool:
        return True

    def repeat(self, played: Sequence[str | None], observed: str) -> Any:
        """The only player's action stands alone, and a class of games takes a profile."""
        place = self._by_json[0].get(played[0])
        return super().repeat(played, observed) if place is None else self.actions[0][place]

    def outcome(self, played: str | None, returned: Any) -> Outcome:
        return (Step((played,), shown=as_symbol(returned, "the outcome")),)


def on_engine(family: Callable[[Any, Concept, Run[Any]], Family[Any]]) -> Maker:
    """The method that runs such a learner."""
    return lambda problem, concept, goal: Engine(family(problem, concept, Run(goal, PURPOSE)))
