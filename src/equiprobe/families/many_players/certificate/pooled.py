"""From the increments of `bets` to bounds on a gap, pooled over players so that K costs nothing.

An option's gain x has the supermartingale exp(b x - C) for each bet size b, where C is the sum of
its increments. Ville's inequality is applied once, to the mean of these over sizes, options and
players (the method of mixtures), so there is no union bound over the players. The proof is in
docs/proofs/many-players.md.

Arrays over options are (K, S, A): player, slot, action.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from equiprobe.arrays import Bools, Floats
from equiprobe.confidence.betting import INTERVALS_SHARE
from equiprobe.families.many_players.certificate.bets import Bet, WeightedSamples
from equiprobe.families.many_players.game import Arms

# Bets are made at a grid of sizes, since the best one is not known. Any grid is valid, but each
# size costs time and a share of delta.
LARGEST_SIZE = 0.7
SIZE_RATIO = 2.5
MOST_SIZES = 20
# Every price gives a true bound, so a few steps toward the best one are enough.
PRICE_STEPS = 4


class Split(NamedTuple):
    """The parts of an audit's delta. The rest goes to its intervals."""

    upper: float
    lower: float


# A search needs only the upper bound, but a verdict on a given policy may need either.
TO_CERTIFY = Split(0.92, 0.03)
TO_JUDGE = Split(0.6, 0.35)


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
class PooledSequence:
    """A confidence sequence for the gap of the weighted average of its bets' policies.

    Attributes:
        legal: (K, A), the arms that are not padding.
        widths: (K,), the width of each player's range.
        frozen: Whether every bet has the same policy.
        sizes: (G,), the sizes of the bets that are made side by side.
        increments: The sum of the bets' increments.
        masses: The weighted sum of the terms' shares.
        weight: The sum of the calls' weights.
    """

    legal: Bools
    widths: Floats
    frozen: bool
    delta: float
    split: Split
    sizes: Floats
    increments: Floats
    masses: Floats
    weight: float = 0.0

    @classmethod
    def open(cls, arms: Arms, split: Split, delta: float, least_size: float, frozen: bool) -> Self:
        """A sequence with no calls yet."""
        least = min(max(least_size, 1e-12), LARGEST_SIZE / 10)
        count = min(1 + round(math.log(LARGEST_SIZE / least, SIZE_RATIO)), MOST_SIZES)
        masses = np.zeros((*arms.legal.shape, 1 + arms.slots))
        sizes = np.geomspace(least, LARGEST_SIZE, count)
        increments = np.zeros((2, *masses.shape, count))
        return cls(arms.legal, arms.widths, frozen, delta, split, sizes, increments, masses)

    def after(self, bet: Bet, seen: WeightedSamples) -> Self:
        """The sequence with some more calls."""
        weight = seen.calls * bet.weight
        return replace(
            self,
            increments=self.increments + bet.increments(seen, self.sizes),
            masses=self.masses + weight * bet.shares,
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

    def intervals(self) -> tuple[Floats, Floats]:
        """Bounds (..., 2) on each option's gain and each player's value, in scaled rewards."""
        slots = self.legal.sum(axis=1) if self.masses.shape[2] > 2 else 1
        count = (slots * self.legal.sum(axis=1) + 1).sum()
        level = math.log(2 * count * len(self.sizes) / (INTERVALS_SHARE * self.delta))

        def between(above: Floats, below: Floats) -> Floats:
            ends = [
                ((increments + level) / self.sizes).min(axis=-1) for increments in (below, above)
            ]
            bounds: Floats = np.stack(ends, axis=-1) * [-1, 1] / self.weight
            return bounds

        moved = self._moved[..., None]
        gains = between(self._option_increments(1), self._option_increments(-1)).clip(-moved, moved)
        return gains, between(*self.increments[:, :, :, -1].sum(axis=2)).clip(0, 1)

    @property
    def _moved(self) -> Floats:
        """The share of the policy that each option moves, which is the most that it can gain."""
        moved: Floats = self.masses[..., :-1].swapaxes(1, 2) * self.options
        return moved / self.weight

    def _option_increments(self, sign: int) -> Floats:
        return option_sums(*self.increments[::sign])

    def _pooled(self, sign: int, deltas: Floats | float) -> float:
        """A bound on the gap times `sign`. It holds at every price, so the price is searched."""
        increments, sizes = self._option_increments(sign), self.sizes
        slots = self.legal.sum(axis=1) if increments.shape[1] > 1 else np.ones(len(self.legal))
        levels = np.log(slots * len(sizes) / deltas)[:, None, None]
        # An option's bound can stop at what it moves, and an idle one is the same as staying.
        ceiling = self._moved * self.weight
        price, best = math.sqrt(self.weight), math.inf
        low, high = 0.0, math.inf
        for _ in range(PRICE_STEPS):
            bounds, slopes = _at_price(increments, sizes, levels - math.log(price))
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


def _at_price(increments: Floats, sizes: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """Each option's bound, and the blend of sizes that gives it.

    Any blend is valid. This one is the best at the point where the best single size is tight.
    """
    singles = (increments + levels[..., None] - np.log(sizes) - 1) / sizes
    tight = singles.min(axis=-1) + 1 / sizes[singles.argmin(axis=-1)]
    exponents = sizes * tight[..., None] - increments
    peak = exponents.max(axis=-1)
    blend = np.exp(exponents - peak[..., None])
    total = blend.sum(axis=-1)
    slopes = blend @ sizes / total
    return tight + (levels - peak - np.log(total * slopes) - 1) / slopes, slopes
