"""How a concave game is learned."""

from typing import Any

from equiprobe.core.concepts import Concept
from equiprobe.engine.method import Goal, Method
from equiprobe.families.concave.game import SampledConcaveGame
from equiprobe.families.concave.structure import ConcaveStructure
from equiprobe.families.structured.method import StructuredMethod


def concave_method(
    game: SampledConcaveGame, concept: Concept, goal: Goal, policy: Any = None
) -> Method:
    """The method that certifies `policy` or, without one, finds an equilibrium."""
    return StructuredMethod(ConcaveStructure(game, concept, goal.epsilon), concept, goal, policy)
