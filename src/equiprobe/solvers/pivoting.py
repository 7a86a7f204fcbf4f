"""Nash equilibria of two players by complementary pivoting, from nowhere or from a prior."""

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.solvers.scaling import TIE_BREAK
from equiprobe.solvers.stacked import StackedGame

# An entry below this is rounding, and pivoting on it would be singular.
LEAST_PIVOT = 1e-11
# A rate below this share of the largest is rounding, and pivoting on it would be singular.
LEAST_RATE = 1e-12


def lemke_howson(
    unit: Floats, label: int, max_pivots: int, rng: np.random.Generator
) -> Floats | None:
    """Both players' weights, in a row, at the end of the path that drops `label`.

    Lemke and Howson (1964). Each action is a label. A player's mixture carries the labels of their
    own unplayed actions and of the other's best responses, and an equilibrium carries them all.
    Starting where nobody plays, one label is dropped, and the players pivot until it is picked up.

    Returns None after `max_pivots`, or if rounding loses the path.
    """
    rows, columns = unit.shape[1:]
    first, second = range(rows), range(rows, rows + columns)
    tableaux = _Tableau(unit[1].T, first, second, rng), _Tableau(unit[0], second, first, rng)
    entering, side = label, int(label >= rows)
    for _ in range(max_pivots):
        leaving = tableaux[side].pivot(entering)
        if leaving is None:
            return None
        if leaving == label:
            return np.concatenate([tableau.weights() for tableau in tableaux])
        entering, side = leaving, 1 - side
    return None


class _Tableau:
    """One player's weights w >= 0 with `(payoffs + 1) @ w <= 1`, for the other's payoffs."""

    def __init__(self, payoffs: Floats, own: range, other: range, rng: np.random.Generator) -> None:
        from scipy.linalg import blas

        self._add_outer = blas.dger
        self._own = own
        self._row_labels = list(other)
        self._column_of = dict(zip(own, range(len(own)), strict=True))
        self._table = np.empty((len(other), len(own) + 1), order="F")
        np.add(payoffs, 1.0, out=self._table[:, :-1])
        self._table[:, -1] = 1 + TIE_BREAK * rng.random(len(other))

    def pivot(self, entering: int) -> int | None:
        """Give up a label, and return the one picked up."""
        table, place = self._table, self._column_of.pop(entering)
        column = table[:, place].copy()
        # The largest rate per unit of room is the ratio test, without a division by zero.
        row = int((column / np.maximum(table[:, -1], 1e-200)).argmax())
        if column[row] < LEAST_PIVOT:
            return None
        table[:, place] = 0.0
        table[row, place] = 1.0
        scaled = table[row] / column[row]
        self._add_outer(-1.0, column, scaled, a=table, overwrite_a=True)
        table[row] = scaled
        leaving, self._row_labels[row] = self._row_labels[row], entering
        self._column_of[leaving] = place
        return leaving

    def weights(self) -> Floats:
        """The weight of each of the player's own actions."""
        levels = np.zeros(sum(self._table.shape) - 1)
        levels[self._row_labels] = self._table[:, -1]
        return levels[self._own.start : self._own.stop]


def trace(
    game: StackedGame, prior: Floats, max_pivots: int, rng: np.random.Generator
) -> Floats | None:
    """An equilibrium by the linear tracing procedure, as van den Elzen and Talman (1999) follow it.

    The players best respond to a blend: weight t on what the other now plays, and 1 - t on the
    prior. As t goes from 0 to 1 their responses trace line segments that end at an equilibrium.

    Returns None after `max_pivots`, or if rounding loses the path. Each pivot solves a system of
    the support's size afresh, so errors do not build up and unplayed actions cost little.
    """
    payoffs, slopes = game.linearise(prior)
    regrets = game.regrets(payoffs + TIE_BREAK * rng.random(len(prior)))
    played = regrets == 0
    # An action's level is t times its probability if it is played, and otherwise its regret.
    levels, time, entering = regrets, 0.0, None
    for _ in range(max_pivots):
        support = np.flatnonzero(played)
        size = len(support)
        matrix = game.indifference_matrix(slopes, support, spare=1)
        matrix[:size, -1], matrix[size:-1, -1] = -payoffs[support], -1.0
        # The last row makes the entering level rise at rate 1.
        if entering is None:
            matrix[-1, -1] = 1.0
        elif played[entering]:
            matrix[-1, np.searchsorted(support, entering)] = 1.0
        else:
            matrix[-1, :size] = -slopes[entering, support]
            matrix[-1, size + game.owner[entering]], matrix[-1, -1] = 1.0, payoffs[entering]
        try:
            direction = np.linalg.solve(matrix, np.eye(1, len(matrix), len(matrix) - 1)[0])
        except np.linalg.LinAlgError:
            return None
        pace = direction[-1]
        rates = (
            direction[size:-1][game.owner] + pace * payoffs - slopes[:, support] @ direction[:size]
        )
        rates[support] = direction[:size]
        falling = np.flatnonzero(rates < -LEAST_RATE * np.abs(direction).max())
        lengths = levels[falling] / -rates[falling]
        length = lengths.min(initial=np.inf)
        if pace > 0 and 1 - time <= length * pace:
            return game.project((levels + (1 - time) / pace * rates) * played)
        if not len(falling):
            return None
        levels, time = levels + length * rates, time + length * pace
        entering = falling[lengths.argmin()]
        levels[entering], played[entering] = 0.0, not played[entering]
    return None
