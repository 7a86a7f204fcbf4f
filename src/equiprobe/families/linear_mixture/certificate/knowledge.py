"""The sets of all the steps, kept up to date as rounds come in."""

from collections.abc import Sequence

from equiprobe.confidence.spending import DeltaSpending
from equiprobe.core.heartbeat import beating
from equiprobe.families.linear_mixture.certificate.checks import Fit
from equiprobe.families.linear_mixture.certificate.ellipsoid import Ellipsoid, Moments
from equiprobe.families.linear_mixture.certificate.signals import Visits, Weights
from equiprobe.families.linear_mixture.game import SampledLinearMixtureGame


class Knowledge:
    """What a run's own episodes prove about the parameters.

    Attributes:
        moments: Per step, the sums over all whole rounds.
        sets: Per step, the set that holds the parameter.
        weights: Per step, the weights for a round that is planned now.
    """

    def __init__(self, game: SampledLinearMixtureGame, spending: DeltaSpending) -> None:
        self._game, self._delta = game, spending.cells / game.horizon
        self.fit = Fit(game)
        self.moments = [Moments.empty(step.dimension) for step in game.features]
        self._update()

    def add(self, visits: Sequence[Visits], weights: Sequence[Weights]) -> list[Moments]:
        """Take a whole round, with the weights from when it was planned. Returns its moments."""
        fresh = list(map(Weights.moments, beating(weights), visits))
        self.moments = list(map(Moments.plus, self.moments, fresh))
        self.fit.check(visits, self.moments)
        self._update()
        return fresh

    def _update(self) -> None:
        game = self._game
        # With a constant sum, the last player's reward says nothing new.
        limits = game.reward_range[: -1 if game.constant_sum is not None else None]
        self.sets = [
            Ellipsoid(moments, step.norm_bound, self._delta)
            for moments, step in zip(self.moments, game.features, strict=True)
        ]
        self.weights = [
            Weights(step, known, limits)
            for step, known in zip(beating(game.features), self.sets, strict=True)
        ]
