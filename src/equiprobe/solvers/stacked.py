"""A game seen from a product policy, with all the players' mixtures stacked in one vector."""

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.solvers.scaling import as_mixture


class StackedGame:
    """Normalised payoffs of two or more players. A *point* is their N probabilities in a row.

    Attributes:
        owner: (N,), the player of each action.
        starts: (K,), each player's first action.
        membership: (K, N), 1 where the action is the player's.
    """

    def __init__(self, unit: Floats) -> None:
        counts = np.array(unit.shape[1:])
        self.player_count = len(unit)
        self.owner = np.repeat(np.arange(len(unit)), counts)
        self.starts = np.cumsum(counts) - counts
        self.membership: Floats = np.eye(len(unit))[:, self.owner]
        self._spans = list(map(slice, self.starts, self.starts + counts))
        # With the player's own axis first, averaging over the others is a chain of products.
        self._tables = [np.moveaxis(table, player, 0).copy() for player, table in enumerate(unit)]
        self._constant_slopes: Floats | None = None
        if len(unit) == 2:
            self._constant_slopes = self.slopes(np.zeros(len(self.owner)))

    def split(self, point: Floats) -> list[Floats]:
        """One mixture per player."""
        return [point[span] for span in self._spans]

    def project(self, weights: Floats) -> Floats:
        """A point from weights that may be negative or may not sum to 1."""
        return np.concatenate([as_mixture(own) for own in self.split(weights)])

    def slopes(self, point: Floats) -> Floats:
        """(N, N): how each action's payoff moves with each probability."""
        if self._constant_slopes is not None:
            return self._constant_slopes
        slopes = np.zeros((len(point), len(point)))
        for rows, table in zip(self._spans, self._tables, strict=True):
            others = [span for span in self._spans if span is not rows]
            leading = [np.ones(1)]
            for span in others[:-1]:
                leading.append(np.multiply.outer(leading[-1], point[span]).ravel())
            for span, weights in zip(others[::-1], leading[::-1], strict=True):
                mixture = point[span]
                slopes[rows, span] = weights @ table.reshape(-1, len(weights), len(mixture))
                table = table.reshape(-1, len(mixture)) @ mixture
        return slopes

    def linearise(self, point: Floats) -> tuple[Floats, Floats]:
        """Each action's payoff (N,), and the slopes."""
        slopes = self.slopes(point)
        # A payoff is linear in each of the K - 1 other mixtures.
        return slopes @ point / (self.player_count - 1), slopes

    def regrets(self, payoffs: Floats) -> Floats:
        """(N,): how far each action's payoff is below its player's best."""
        regrets: Floats = np.maximum.reduceat(payoffs, self.starts)[self.owner] - payoffs
        return regrets

    def indifference_matrix(self, slopes: Floats, support: Ints, spare: int = 0) -> Floats:
        """The slopes of (payoff - value, total probability) in (probabilities, values).

        Only the actions in `support` count. `spare` more rows and columns are left at zero.
        """
        size, end = len(support), len(support) + self.player_count
        matrix = np.zeros((end + spare, end + spare))
        members = self.membership[:, support]
        matrix[:size, :size] = slopes[support[:, None], support]
        matrix[:size, size:end] = -members.T
        matrix[size:end, :size] = members
        return matrix
