"""What counts as an equilibrium, and the exact gap."""

from equiprobe.concepts.concept import NASH, Concept, PolicySpace, as_concept
from equiprobe.concepts.deviations import Deviations, Flows
from equiprobe.concepts.gap import (
    DEFAULT_EPSILON_SHARE,
    action_values,
    exact_player_gaps,
    exact_values,
)

__all__ = [
    "DEFAULT_EPSILON_SHARE",
    "NASH",
    "Concept",
    "Deviations",
    "Flows",
    "PolicySpace",
    "action_values",
    "as_concept",
    "exact_player_gaps",
    "exact_values",
]
