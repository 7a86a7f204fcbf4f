"""How to audit a frozen policy: which actions need calls of their own, and how many.

By Bernstein's inequality, a mean of variance v and range r is bounded within t after about
ln(1 / delta) (2 v / t^2 + r / t) samples. A call on the policy informs every player, but only about
the action that they draw. A call in which one player deviates informs that player, about any
action. So the policy is played until one more such call would save less than one deviation.
"""

import math
from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.families.many_players.certificate.bets import term_shares
from equiprobe.families.many_players.game import Arms
from equiprobe.families.many_players.model import Estimates

# About the logarithm that each bound pays.
LEVEL = 6.0
# No audit aims at less than this share of epsilon.
LEAST_MARGIN = 0.05
# An action is taken to be this many standard errors better than it looks.
OPTIMISM = 1.5


class Design(NamedTuple):
    """The next round of an audit, and the estimates that it rests on.

    Attributes:
        deviations: As in `Bet`.
        gap: An estimate of the gap.
        least_gap, largest_gap: Between which it is likely to lie.
        calls: A forecast of all the calls that a verdict takes.
    """

    deviations: Floats
    gap: float
    least_gap: float
    largest_gap: float
    calls: float


class Designer:
    """Plans the rounds of the audit of a mixture of product policies (T, K, A)."""

    def __init__(self, arms: Arms, chances: Floats, components: Floats) -> None:
        self._arms = arms
        self.marginals: Floats = np.tensordot(chances, components, 1)
        self._shares = term_shares(self.marginals, arms.swaps) * arms.legal[..., None]
        self._options = self._shares[..., :-1].swapaxes(1, 2) > 1e-12
        away = (1 - components) ** 2
        # What a call on the policy is worth to an arm, as decided where it is played least.
        second_moments = np.tensordot(chances, away / np.maximum(components, 1e-100), 1)
        self._reach = np.tensordot(chances, away, 1) / np.maximum(second_moments, 1e-100)
        squares = np.tensordot(chances, components**2 if arms.swaps else away, 1)
        self._spreads = np.sqrt(squares)[..., None] if arms.swaps else np.sqrt(squares)[:, None]
        roots = np.sqrt(self.marginals if arms.swaps else np.ones((arms.players, 1)))
        self._slot_shares = (roots / roots.sum(axis=1, keepdims=True))[..., None]

    def design(self, estimates: Estimates, epsilon: float) -> Design:
        """Spread the calls so that every action's bound reaches its player's target together."""
        gains = np.where(self._options, estimates.gains(self._shares), 0.0)
        errors, widths = estimates.errors(self._shares), self._arms.widths
        best = gains.max(axis=2, keepdims=True).clip(0)
        # The largest of some noisy gains is too high, by at most this many standard errors.
        luck = math.sqrt(2 * math.log(2 * self._arms.width))
        gap, least, largest = (
            float(widths @ (gains - discount * errors).max(axis=2).clip(0).sum(axis=1))
            for discount in (luck / 4, luck, -1)
        )
        margin = max(abs(epsilon - gap), LEAST_MARGIN * epsilon) / widths.sum()
        slack, behind = margin * self._slot_shares, best - gains
        optimistic = np.maximum(behind - OPTIMISM * errors, behind / 2) + errors / 2
        together, deviations = self._calls(optimistic + slack, estimates)
        forecast = self._calls(behind + slack, estimates)
        chances = deviations / (together + deviations.sum())
        return Design(chances, gap, least, largest, forecast[0] + forecast[1].sum())

    def _calls(self, rooms: Floats, estimates: Estimates) -> tuple[float, Floats]:
        """The calls on the policy and the deviations that bound each option within its room."""
        rooms = np.where(self._options, np.maximum(rooms, 1e-30), np.inf)
        variances, controls = estimates.variances, estimates.controls
        arriving = _samples(
            self._spreads / rooms,
            variances[..., :-1].swapaxes(1, 2),
            1 - controls[..., :-1].swapaxes(1, 2),
        ).max(axis=1)
        tightness = 1 / rooms.min(axis=2) * (self.marginals if self._arms.swaps else 1)
        leaving = _samples(tightness, variances[..., -1], controls[..., -1])
        leaving = (
            leaving / np.maximum(self.marginals, 1e-100)
            if self._arms.swaps
            else leaving * self.marginals
        )
        for_values = max(
            float((leaving.max if self._arms.swaps else leaving.sum)(axis=1).max()), 1.0
        )
        together = max(self._break_even(arriving), for_values)
        # Every deviation is compared with the policy's own value, so that is worth knowing better.
        deviations = (arriving - together * self._reach).clip(0)
        together = max(together, float(np.sqrt(for_values * deviations.sum())) / 2)
        return together, (arriving - together * self._reach).clip(0)

    def _break_even(self, needs: Floats) -> float:
        """The calls on the policy after which one more saves less than one deviation."""
        enough = (needs / np.maximum(self._reach, 1e-100)).ravel()
        order = np.argsort(-enough)
        last = np.searchsorted(self._reach.ravel()[order].cumsum(), 1.0)
        return float(enough[order[last]]) if last < len(order) else 0.0


def _samples(tightness: Floats, variances: Floats, ranges: Floats) -> Floats:
    """Bernstein's count of the samples that bound a mean within 1 / tightness."""
    return LEVEL * tightness * (2 * variances * tightness + ranges + 0.05)
