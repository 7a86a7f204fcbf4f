"""Where to send episodes, and how many of them an audit would take."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.core.heartbeat import beating
from equiprobe.families.linear_mixture.certificate.ellipsoid import Ellipsoid
from equiprobe.families.linear_mixture.certificate.estimands import Gaps
from equiprobe.families.linear_mixture.certificate.returns import Estimand, Return
from equiprobe.families.linear_mixture.certificate.sets import Weights
from equiprobe.families.linear_mixture.model import Model
from equiprobe.families.markov.episodes import EpisodePlan, Situation

# Steps of the search for a design. Uniform play keeps a share of 1 / (STEPS + 1).
STEPS = 8
# In standard errors: how hopeful a deviator is when choosing where to go.
OPTIMISM = 1.5
# How much more an error counts where the set has to cover it, and not a bet.
SET_COST = 8.0
# Pairs of opposite errors behind a forecast. Each costs a pass over all the steps.
DRAWS = 3
# The sizes of audit that are considered.
SIZES = np.geomspace(10, 1e13, 600)


class Design:
    """The way to play that teaches most about an estimand, in the model.

    It lowers the variance of the options that a hopeful deviator would take. The best cells for
    that may be anywhere, since they all share the parameter.

    Args:
        seen: The episodes that the model rests on.

    Attributes:
        plan: How to play.
        spreads: Per return, its standard error from one episode.
    """

    def __init__(
        self, model: Model, gaps: Gaps, estimand: Estimand, weights: Sequence[Weights], seen: int
    ) -> None:
        self._model, self._weights, self._seen = model, weights, max(seen, 1)
        self.gaps, self.estimand = gaps, estimand
        self._sets: list[Ellipsoid] = [each.known for each in weights]
        game = model.game
        needs = [self._needs(each) for each in estimand.returns]
        uniform = np.ones((len(game.states), game.actions.cell_count)) / game.actions.cell_count
        visits = self._visits([uniform] * game.horizon)
        for count in range(STEPS + 1):
            covariances: list[Any] = [
                np.linalg.inv(each.information(cells.ravel()) + precision / (10 * seen + 100))
                for each, cells, precision in zip(weights, visits, model.precisions, strict=True)
            ]
            spreads = np.sqrt([sum(map(np.vdot, bet, covariances)) + 1e-100 for bet, _ in needs])
            if count < STEPS:
                fresh = self._visits(self._most_telling(needs, spreads, covariances))
                visits += (fresh - visits) / (count + 2)
        self.spreads: Floats = np.maximum(spreads, 0.05 * spreads.mean())
        rows: dict[Situation, int] = {(key, None): row for row, key in enumerate(game.states)}
        self.plan = EpisodePlan([rows] * game.horizon, list(visits + 1e-100), game.actions.shape)

    @property
    def standard_error(self) -> float:
        """About how far the model's value of the estimand may be off."""
        return float(np.linalg.norm(self.spreads) / np.sqrt(self._seen))

    def audit_sizes(self, target: float, level: float, rng: np.random.Generator) -> list[float]:
        """The episodes that an audit would need now, and if the model had no error."""
        returns, model = self.estimand.returns, self._model
        estimates = np.array([each.estimate for each in returns])
        # An audit takes the best of noisy options, and the policy was fitted to noise as well.
        noisy = np.zeros(len(returns))
        for _ in range(DRAWS):
            errors = [np.r_[0.0, noise @ rng.normal(size=len(noise))] for noise in model.noises]
            for sign in -1, 1:
                drawn = [
                    estimate + sign * e for estimate, e in zip(model.estimates, errors, strict=True)
                ]
                noisy += [
                    each.trace(self._sets, list(map(np.matmul, each.forms, drawn))).bound
                    for each in returns
                ]
        excess = noisy / (2 * DRAWS) - estimates
        margins = self.spreads * np.sqrt(2 * level / SIZES[:, None])
        sizes = []
        for model_error in 1.0, 0.0:
            noise = np.sqrt(model_error + self._seen / SIZES[:, None])
            enough = self.estimand.total(estimates + noise * excess + margins) <= target
            sizes.append(float(SIZES[enough.argmax()]) if enough.any() else np.inf)
        return sizes

    def bet_sizes(self, size: float, level: float) -> Floats:
        """The bet sizes that give the least bound after so many episodes."""
        bet_sizes: Floats = np.sqrt(2 * level / size) / self.spreads
        return bet_sizes

    def _needs(self, of: Return) -> tuple[list[Floats], list[Floats]]:
        """Per step, the second moments (d, d) of what is bet on, and of what the set must cover."""
        model, bets, covered = self._model, [], []
        hopes = [
            np.minimum(forms @ model.estimates[h] + OPTIMISM * model.errors(h, forms), ceilings)
            for h, (forms, ceilings) in enumerate(
                zip(of.forms, of.ceilings(self._sets), strict=True)
            )
        ]
        trace = of.trace(self._sets, hopes)
        for h, (options, cells) in enumerate(self.gaps.flow(of, trace.options)):
            bets.append(_second_moment(of.forms[h], options / (of.masses[h] + 1e-100)))
            covered.append(_second_moment(trace.onward[h], cells))
        return bets, covered

    def _most_telling(
        self,
        needs: Sequence[tuple[list[Floats], list[Floats]]],
        spreads: Floats,
        covariances: Sequence[Floats],
    ) -> list[Floats]:
        """Per step, (S, profiles): the policy that lowers the sum of the spreads fastest."""
        game = self._model.game
        values, tables = np.zeros(len(game.states)), []
        for h in beating(reversed(range(game.horizon))):
            need = sum(
                (bets[h] + SET_COST * covered[h]) / spread
                for (bets, covered), spread in zip(needs, spreads, strict=True)
            )
            worth = self._weights[h].leverage(covariances[h] @ need @ covariances[h])
            worth = (worth + self._model.transitions[h] @ values).reshape(len(values), -1)
            values = worth.max(axis=1)
            best = worth >= values[:, None] * (1 - 1e-9)
            tables.append(best / best.sum(axis=1, keepdims=True))
        return tables[::-1]

    def _visits(self, tables: Sequence[Floats]) -> Floats:
        """(H, S, profiles): the chance of each cell under a policy."""
        reach, visits = self._model.game.initial, []
        for table, transitions in zip(tables, self._model.transitions, strict=True):
            visits.append(reach[:, None] * table)
            reach = visits[-1].ravel() @ transitions
        return np.array(visits)


def _second_moment(forms: Floats, weights: Floats) -> Floats:
    slopes = forms.reshape(weights.size, -1)[:, 1:]
    moment: Floats = (slopes.T * weights.ravel()) @ slopes
    return moment
