"""From the charges of `wagers` to bounds on a gap, pooled over players so that K costs nothing.

The proof is in docs/many-players.md. Arrays over options are (K, S, A): player, slot, action.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from equiprobe.core.arrays import Bools, Floats
from equiprobe.families.many_players.certificate.wagers import Sightings, Wager

# Bets are made at a ladder of rates, since the best one is not known. Any ladder is valid, but each
# rung costs time and a share of delta.
LARGEST_RATE = 0.7
RATE_RATIO = 2.5
MOST_RATES = 20
# Every price gives a true bound, so a few steps toward the best one are enough.
PRICE_STEPS = 4


class Split(NamedTuple):
    """The parts of an audit's delta. They add up to 1."""

    upper: float
    lower: float
    intervals: float


# A search needs only the upper bound, but a verdict on a given policy may need either.
TO_CERTIFY = Split(0.92, 0.03, 0.05)
TO_JUDGE = Split(0.6, 0.35, 0.05)


class Intervals(NamedTuple):
    """Bounds (..., 2) in units of each player's range, from its low end."""

    gains: Floats
    values: Floats


def option_sums(arriving: Floats, leaving: Floats) -> Floats:
    """(K, S, A, ...) from arrays over terms: an option's own term, plus those that it empties."""
    moved, own = arriving[:, :, :-1].swapaxes(1, 2), leaving[:, :, -1]
    if moved.shape[1] > 1:
        sums: Floats = moved + own[:, :, None]
        told = np.arange(own.shape[1])
        sums[:, told, told] = 0
        return sums
    others: Floats = own.sum(axis=1, keepdims=True) - own
    return moved + others[:, None]


@dataclass(frozen=True)
class PooledLedger:
    """An audit of the weighted average of its wagers' policies. Its bounds hold at all times.

    Attributes:
        legal: (K, A), the arms that are not padding.
        widths: (K,), the width of each player's range.
        frozen: Whether every wager has the same policy.
        rates: (G,), the sizes of the bets that are made side by side.
        charges: The sum of the wagers' charges.
        masses: The weighted sum of the terms' shares.
        weight: The sum of the calls' weights.
    """

    legal: Bools
    widths: Floats
    frozen: bool
    delta: float
    split: Split
    rates: Floats
    charges: Floats
    masses: Floats
    weight: float = 0.0

    @classmethod
    def open(
        cls,
        legal: Bools,
        widths: Floats,
        split: Split,
        delta: float,
        least_rate: float,
        *,
        swaps: bool,
        frozen: bool,
    ) -> Self:
        """A ledger with no calls yet."""
        least = min(max(least_rate, 1e-12), LARGEST_RATE / 10)
        count = min(1 + round(math.log(LARGEST_RATE / least, RATE_RATIO)), MOST_RATES)
        masses = np.zeros((*legal.shape, 1 + (legal.shape[1] if swaps else 1)))
        rates, charges = (
            np.geomspace(least, LARGEST_RATE, count),
            np.zeros((2, *masses.shape, count)),
        )
        return cls(legal, widths, frozen, delta, split, rates, charges, masses)

    def after(self, wager: Wager, seen: Sightings) -> Self:
        """The ledger with some more calls."""
        weight = seen.calls * wager.weight
        return replace(
            self,
            charges=self.charges + wager.charges(seen, self.rates),
            masses=self.masses + weight * wager.shares,
            weight=self.weight + weight,
        )

    @property
    def options(self) -> Bools:
        """The options that change something. The others gain exactly 0."""
        moving: Bools = (self.masses[..., :-1] > 0) & self.legal[..., None]
        return moving.swapaxes(1, 2)

    def gap_bound(self) -> float:
        """The gap is at most this."""
        # A frozen policy's best deviation is fixed, so it needs no union over the options.
        rivals = 1 if self.frozen else self.legal.sum(axis=1)
        return max(self._pooled(1, self.split.upper * self.delta / rivals), 0.0)

    def gap_lower_bound(self) -> float:
        """The gap is at least this."""
        return max(-self._pooled(-1, self.split.lower * self.delta / self.legal.sum(axis=1)), 0.0)

    def intervals(self) -> Intervals:
        """Bounds on each option's gain and each player's value."""
        slots = self.legal.sum(axis=1) if self.masses.shape[2] > 2 else 1
        count = (slots * self.legal.sum(axis=1) + 1).sum()
        level = math.log(2 * count * len(self.rates) / (self.split.intervals * self.delta))

        def between(above: Floats, below: Floats) -> Floats:
            ends = [((charges + level) / self.rates).min(axis=-1) for charges in (below, above)]
            bounds: Floats = np.stack(ends, axis=-1) * [-1, 1] / self.weight
            return bounds

        moved = self._moved[..., None]
        gains = between(self._option_charges(1), self._option_charges(-1)).clip(-moved, moved)
        return Intervals(gains, between(*self.charges[:, :, :, -1].sum(axis=2)).clip(0, 1))

    @property
    def _moved(self) -> Floats:
        """The share of the policy that each option moves, which is the most that it can gain."""
        moved: Floats = self.masses[..., :-1].swapaxes(1, 2) * self.options
        return moved / self.weight

    def _option_charges(self, sign: int) -> Floats:
        return option_sums(*self.charges[::sign])

    def _pooled(self, sign: int, deltas: Floats | float) -> float:
        """A bound on the gap times `sign`. It holds at every price, so the price is searched."""
        charges, rates = self._option_charges(sign), self.rates
        slots = self.legal.sum(axis=1) if charges.shape[1] > 1 else np.ones(len(self.legal))
        levels = np.log(slots * len(rates) / deltas)[:, None, None]
        # An option's bound can stop at what it moves, and an idle one is the same as staying.
        ceiling = self._moved * self.weight
        price, best = math.sqrt(self.weight), math.inf
        low, high = 0.0, math.inf
        for _ in range(PRICE_STEPS):
            bounds, slopes = _at_price(charges, rates, levels - math.log(price))
            slopes = np.where(bounds < ceiling, slopes, math.inf)
            bounds = sign * np.where(self.options, np.minimum(bounds, ceiling), 0.0)
            chosen = bounds.argmax(axis=2)[..., None]
            tops = np.take_along_axis(bounds, chosen, 2)[..., 0]
            total = price * self.widths.sum() + sign * self.widths @ tops.clip(0).sum(axis=1)
            best = min(best, total / self.weight)
            sensitivities = (tops > 0) / np.take_along_axis(slopes, chosen, 2)[..., 0]
            # This price would be the best, if the same options and blends stayed in the lead.
            wanted = max(np.average(sensitivities.sum(axis=1), weights=self.widths), price / 100)
            low, high = (price, high) if wanted > price else (low, price)
            price = math.sqrt(low * high) if 0 < low < high < math.inf else wanted
        return float(best)


def _at_price(charges: Floats, rates: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """Each option's bound, and the blend of rates that gives it.

    Any blend is valid. This one is the best at the point where the best single rate is tight.
    """
    singles = (charges + levels[..., None] - np.log(rates) - 1) / rates
    tight = singles.min(axis=-1) + 1 / rates[singles.argmin(axis=-1)]
    exponents = rates * tight[..., None] - charges
    peak = exponents.max(axis=-1)
    blend = np.exp(exponents - peak[..., None])
    total = blend.sum(axis=-1)
    slopes = blend @ rates / total
    return tight + (levels - peak - np.log(total * slopes) - 1) / slopes, slopes
