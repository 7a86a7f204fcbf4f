"""How a linear game is learned."""

from typing import Any

from equiprobe.core.concepts import Concept
from equiprobe.engine.method import Goal, Method
from equiprobe.families.linear.game import SampledLinearGame
from equiprobe.families.linear.structure import LinearStructure
from equiprobe.families.structured.method import StructuredMethod


def linear_method(
    game: SampledLinearGame, concept: Concept, goal: Goal, policy: Any = None
) -> Method:
    """The method that certifies `policy` or, without one, finds an equilibrium."""
    return StructuredMethod(LinearStructure(game, concept), concept, goal, policy)
