"""An equilibrium of a known game."""

from dataclasses import dataclass

from equiprobe.arrays import Floats
from equiprobe.games import Policy


@dataclass(frozen=True, eq=False)
class Solution:
    """What `solve` returns. The figures are recomputed from the policy, in the game's units.

    Attributes:
        concept: The concept's name.
        policy: What to play.
        gap: The players' best gains from deviating, added up.
        player_gaps: (K,), each player's best gain.
        values: (K,), each player's mean payoff.
    """

    concept: str
    policy: Policy
    gap: float
    player_gaps: Floats
    values: Floats
