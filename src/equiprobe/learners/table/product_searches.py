"""Searches for independent mixtures, which an audit may go on to steer."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.certificates import Claim, Standing
from equiprobe.concepts import action_values
from equiprobe.errors import NoEquilibriumError
from equiprobe.games import Policy, ProductPolicy, SampledGame
from equiprobe.learners.table.claims import Gaps
from equiprobe.learners.table.model import Model
from equiprobe.learners.table.product_steering import cheapest_mixtures
from equiprobe.learners.table.search import HOPE, PureSearch, Search
from equiprobe.solvers import nash_equilibrium, pure_gaps

# By the number of players, the largest table in which a Nash equilibrium is quick to find.
QUICK_NASH_CELLS = {1: np.inf, 2: 10_000, 3: 216}
# Other equilibria are sought from this many profiles, in turn.
STARTING_CELLS = 12
# With more than two players that is slow, so only one proposal in this many does it.
SLOW_START_EVERY = 3
# An even spread covers at most this many profiles, since planning takes time for each.
EVEN_PROFILES = 4096
EVEN_PASSES = 4
EVEN_STANDARD_ERRORS = 2.0


def nash_is_quick(game: SampledGame) -> bool:
    """Whether a Nash equilibrium can be found in every round."""
    return game.actions.cell_count <= QUICK_NASH_CELLS.get(len(game.actions), 0)


class ProductSearch(Search):
    """A search whose policy is where an audit starts from."""

    steers = True

    def steer(
        self, claim: Claim, model: Model, policy: Policy, standing: Standing, horizon: float
    ) -> Policy:
        centre, linear = policy.marginals(), self._game.opposed
        mixtures = cheapest_mixtures(claim, model, centre, standing, horizon, linear)
        return ProductPolicy(mixtures, self._game.actions)


class NashSearch(ProductSearch):
    """The Nash equilibrium of the model with the fewest ties; a symmetric one if the game is."""

    def __init__(self, gaps: Gaps, epsilon: float) -> None:
        super().__init__(gaps, epsilon)
        self._mixtures = [np.full(count, 1 / count) for count in self._game.actions.shape]
        self._start: list[Floats] | None = None
        self._proposals = 0

    def propose(self, model: Model) -> Policy:
        payoffs = model.hopeful(0.0 if self._game.opposed else HOPE / 2)
        if self._game.symmetric and not self._game.opposed:
            # If the second player only wants to imitate, their mixture is a best reply to itself.
            payoffs[1] = np.eye(len(payoffs[1]))
        self._proposals += 1
        found = []
        for start in self._starts(payoffs):
            with suppress(NoEquilibriumError):  # more samples will change the model
                found.append(nash_equilibrium(payoffs, start))
        self._start = min(found, key=lambda each: self._ties(payoffs, each), default=None)
        if self._start is not None:
            self._mixtures = self._start[1:] * 2 if self._game.symmetric else self._start
        return ProductPolicy(self._mixtures, self._game.actions)

    def _starts(self, payoffs: Floats) -> Iterator[list[Floats] | None]:
        """The last equilibrium, and one of the profiles that are nearest to being another."""
        if self._game.opposed or self._start is None:
            yield None  # the equilibria of a constant-sum game all have the same ties
            return
        yield self._start
        turn, resting = divmod(self._proposals, 1 if len(payoffs) == 2 else SLOW_START_EVERY)
        if nash_is_quick(self._game) and not resting:
            cells = np.argsort(pure_gaps(payoffs), axis=None)[:STARTING_CELLS]
            yield ProductPolicy.pure(int(cells[turn % len(cells)]), self._game.actions).marginals()

    def _ties(self, payoffs: Floats, mixtures: list[Floats]) -> float:
        """About how many actions an audit of these mixtures would have to sample in earnest."""
        values = (action_values(table, mixtures, [player]) for player, table in enumerate(payoffs))
        behind = np.concatenate([each.max() - each for each in values])
        return float((1 / (1 + behind * len(mixtures) / self._epsilon)).sum())


class SteeredPureSearch(ProductSearch):
    """The firmest profile, as a start from which an audit may begin to mix."""

    def propose(self, model: Model) -> Policy:
        return PureSearch(self._gaps, self._epsilon).propose(model)


class EvenSearch(ProductSearch):
    """Each player spreads evenly over the actions that look about as good as their best.

    Among near ties this beats any vertex of a linear program: errors of the model average out,
    and every call informs all the players' deviations at once.
    """

    def propose(self, model: Model) -> Policy:
        mixtures = [np.full(count, 1 / count) for count in self._game.actions.shape]
        widest = int(EVEN_PROFILES ** (1 / len(mixtures)) + 1e-9)
        for _ in range(EVEN_PASSES):
            for player, (table, doubts) in enumerate(zip(model.means, model.doubts, strict=True)):
                values = action_values(table, mixtures, [player])
                error = np.sqrt(action_values(doubts**2, [mix**2 for mix in mixtures], [player]))
                behind = values.max() - values - EVEN_STANDARD_ERRORS * error
                # Dropping only the worse half at a time keeps actions that improve as others go.
                limit = max(
                    self._epsilon / len(mixtures) / 2, np.median(behind[mixtures[player] > 0])
                )
                kept = np.argsort(behind)[: min(np.count_nonzero(behind <= limit), widest)]
                mixtures[player] = np.bincount(kept, minlength=len(behind)) / len(kept)
        return ProductPolicy(
            mixtures[:1] * 2 if self._game.symmetric else mixtures, self._game.actions
        )
