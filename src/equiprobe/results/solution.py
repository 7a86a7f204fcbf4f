"""An equilibrium of a known game, and its saved form."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.games import Policy
from equiprobe.games.validation import player_names
from equiprobe.results.fields import list_of, plain, read_field, read_number, read_text
from equiprobe.results.policies import kind_of, plain_policy, read_policy
from equiprobe.results.writing import PathLike, record_text, write_atomically

FORMAT = "equiprobe solution"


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
        write_atomically(path, solution_json(self))

    def _repr_html_(self) -> str:
        from equiprobe.reports.page import notebook_html

        return notebook_html(self)


def solution_json(solution: Solution) -> str:
    """One JSON object, in ASCII, with a field of the solution on each line."""
    record = {"format": FORMAT, "format_version": kind_of(solution.policy).format_version}
    record |= {each.name: plain(getattr(solution, each.name)) for each in fields(solution)}
    return record_text(record | {"policy": plain_policy(solution.policy)})


def read_solution(record: Any) -> Solution:
    """The solution that `solution_json` wrote."""
    policy = read_field(record, "policy", read_policy)
    per_player = list_of(read_number, len(policy.actions))
    return Solution(
        concept=read_field(record, "concept", read_text),
        policy=policy,
        gap=read_field(record, "gap", read_number),
        player_gaps=np.array(read_field(record, "player_gaps", per_player)),
        values=np.array(read_field(record, "values", per_player)),
        players=read_field(record, "players", list_of(read_text, len(policy.actions))),
    )
