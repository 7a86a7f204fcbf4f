"""An equilibrium of a known game."""

from dataclasses import dataclass, field
from typing import ClassVar

from equiprobe.core.arrays import Floats
from equiprobe.core.policies import Policy
from equiprobe.core.results.records import SOLUTION_FORMAT, to_json
from equiprobe.core.results.writing import PathLike, write_atomically
from equiprobe.core.validation import player_names


@dataclass(frozen=True, eq=False)
class Solution:
    """What `solve` returns. The figures are recomputed from the policy, in the game's units.

    Attributes:
        concept: The concept's name.
        policy: What to play.
        gap: The players' best gains from deviating, added up.
        player_gaps: (K,), each player's best gain.
        values: (K,), each player's mean payoff.
        players: The players' names.
    """

    _format: ClassVar[str] = SOLUTION_FORMAT

    concept: str
    policy: Policy
    gap: float
    player_gaps: Floats
    values: Floats
    players: tuple[str, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "players", player_names(self.players or None, len(self.values)))

    def save(self, path: PathLike) -> None:
        """Write the solution as JSON, for `load`. A failed save leaves an old file as it was."""
        write_atomically(path, to_json(self))

    def _repr_html_(self) -> str:
        from equiprobe.reports.page import notebook_html

        return notebook_html(self)
