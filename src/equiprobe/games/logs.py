"""What a log of matches says of each pairing, whatever the order of its rows."""

from dataclasses import dataclass

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.games.actions import ActionSets
from equiprobe.games.samples import Sample


@dataclass(frozen=True, eq=False, repr=False)
class MatchLog:
    """Matches already played, as `read_log` returns them.

    Attributes:
        actions: Per player, the actions that appear, sorted.
        players: The players' names, which are those of the action columns.
        counts: (A1, ..., AK), the matches of each pairing. A group counts as one.
        means: (K, A1, ..., AK), the mean rewards; NaN where a pairing never met.
        variances: (K, A1, ..., AK), the mean squared distances of the rewards from those.
        rows: The rows that were read.
        reward_range: (K, 2), each player's least and most possible reward, if that is known.
        constant_sum: What the rewards of every match add up to, if that is known.
        symmetric: Whether two seats share the agents, and an agent's payoff averages over both.
        group: The column whose rows were averaged, if there is one.
    """

    actions: ActionSets
    players: tuple[str, ...]
    counts: Ints
    means: Floats
    variances: Floats
    rows: int
    reward_range: Floats | None = None
    constant_sum: float | None = None
    symmetric: bool = False
    group: str | None = None

    def samples(self) -> list[Sample]:
        """One entry for each pairing that met, with its mean rewards, for a warm start."""
        cells = np.flatnonzero(self.counts)
        means = self.means.reshape(len(self.players), -1)[:, cells].T.tolist()
        counts = self.counts.ravel()[cells].tolist()
        return list(map(Sample, self.actions.profiles_at(cells), map(tuple, means), counts))

    def __repr__(self) -> str:
        return f"MatchLog({' x '.join(map(str, self.actions.shape))}, {self.rows:,} rows)"
