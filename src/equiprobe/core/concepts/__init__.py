"""What counts as an equilibrium, and the exact gap."""

from equiprobe.core.concepts.concept import NASH, Concept, PolicySpace, as_concept
from equiprobe.core.concepts.deviations import Deviations, Flows
from equiprobe.core.concepts.gap import (
    action_values,
    default_epsilon,
    exact_player_gaps,
    exact_values,
)

__all__ = [
    "NASH",
    "Concept",
    "Deviations",
    "Flows",
    "PolicySpace",
    "action_values",
    "as_concept",
    "default_epsilon",
    "exact_player_gaps",
    "exact_values",
]
