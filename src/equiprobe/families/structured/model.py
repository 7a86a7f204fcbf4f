"""What the models of linear and concave games share: the samples, and their predictions."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

import numpy as np

from equiprobe.arrays import Floats, Ints, sum_by
from equiprobe.confidence.moments import Moments, Tally
from equiprobe.core.errors import InputError
from equiprobe.core.samples import Sample, rewards_of
from equiprobe.families.structured.certificate.estimand import Slot
from equiprobe.families.structured.game import Rows, StructuredGame

# A profile's own spread counts as much as the pooled one once it has this many calls.
POOLED_CALLS = 30
# Even at an end of the range, the room for noise is this share of the range's square.
LEAST_ROOM = 0.03
# Plans divide by variances, so a smaller noise scale is planned for as if it were this.
LEAST_NOISE = 1e-100


class Model(Protocol):
    """An estimate of the mean rewards. No bound depends on its being right."""

    def means(self, rows: Rows) -> Floats:
        """(n, K)."""

    def covariance(self, slot: Slot) -> Floats:
        """(arms, arms): of the estimates at a slot's arms."""


class Prediction(NamedTuple):
    """Of one slot: each profile's mean and variance, and each option's gain and standard error."""

    means: Floats
    variances: Floats
    gains: Floats
    errors: Floats


class ProfileTally:
    """The profiles that a run has asked for, numbered as they come in `rows`, and their rewards.

    Attributes:
        seen: The moments of this run's rewards.
    """

    def __init__(self, game: StructuredGame, example: Rows) -> None:
        self._game = game
        self._numbers: dict[bytes, int] = {}
        self.rows = example[:0]
        self.seen = self._earlier = Moments(np.zeros(0), *np.zeros((2, len(game.players), 0)))

    def number(self, rows: Rows) -> Ints:
        """Each row's number."""
        rows, known = rows.astype(self.rows.dtype), self._numbers
        numbers = np.array([known.setdefault(row.tobytes(), len(known)) for row in rows], np.intp)
        distinct, first = np.unique(numbers, return_index=True)
        self.rows = np.vstack([self.rows, rows[first[distinct >= len(self.rows)]]])
        return numbers

    def add(self, numbers: Ints, rewards: Floats) -> None:
        """Count this run's rewards (n, K)."""
        tally = Tally(len(self._game.players), len(self.rows))
        tally.add(numbers, rewards)
        self.seen = self._padded(self.seen).merged(tally.at(np.arange(len(self.rows))))

    def add_earlier(self, samples: Sequence[Sample]) -> None:
        """Count samples from elsewhere, for the model only. Those that do not fit are skipped."""
        usable = []
        for sample in samples:
            with suppress(InputError):
                own = rewards_of(sample, len(self._game.players))
                usable.append((self._game.row(sample.played), own, sample.calls))
        if usable:
            rows, rewards, counts = map(np.array, zip(*usable, strict=True))
            numbers, size = self.number(rows), len(self.rows)
            totals = sum_by(numbers, counts, size)
            means = np.array([sum_by(numbers, counts * own, size) for own in rewards.T])
            fresh = Moments(totals, means / np.maximum(totals, 1), np.zeros_like(means))
            self._earlier = self._padded(self._earlier).merged(fresh)

    @property
    def earlier_calls(self) -> int:
        """How many calls `add_earlier` counted."""
        return int(self._earlier.counts.sum())

    def sampled(self, with_earlier: bool) -> tuple[Ints, Moments]:
        """The numbers that have samples, and their moments."""
        moments = self._padded(self.seen)
        if with_earlier:
            moments = moments.merged(self._padded(self._earlier))
        numbers = np.flatnonzero(moments.counts)
        return numbers, Moments(*(part[..., numbers] for part in moments))

    def noise(self) -> Floats:
        """(K,): an estimate of the variance of one call's noise."""
        if self._game.noise_scale is not None:
            return np.full(len(self._game.players), max(self._game.noise_scale, LEAST_NOISE) ** 2)
        prior = np.diff(self._game.declared.limits).ravel() ** 2 / 16
        freedom = np.maximum(self.seen.counts - 1, 0).sum()
        pooled: Floats = (self.seen.squares.sum(axis=1) + prior) / (freedom + 1)
        return pooled

    def predict(self, slot: Slot, model: Model) -> Prediction:
        """What a model and the samples say of a slot."""
        limits = self._game.declared.limits[slot.player]
        means = np.clip(model.means(slot.profiles)[:, slot.player], *limits)
        squares = ((slot.options @ model.covariance(slot)) * slot.options).sum(axis=1)
        variances = self._variances(slot.profiles, slot.player, means)
        return Prediction(means, variances, slot.gains(means), np.sqrt(np.maximum(squares, 0)))

    def _variances(self, rows: Rows, player: int, means: Floats) -> Floats:
        """Of one player's noise, at each of some profiles where they earn about `means`."""
        if self._game.noise_scale is not None:
            return np.full(len(rows), self.noise()[player])
        # Near an end of the range there is less room for noise, and in its middle more.
        (low, high), seen = self._game.declared.limits[player], self.seen
        room_seen, room = (
            (high - own) * (own - low) + LEAST_ROOM * (high - low) ** 2
            for own in (seen.means[player], means)
        )
        freedom, squares = np.maximum(seen.counts - 1, 0), seen.squares[player]
        prior = (high - low) ** 2 / 16
        variances: Floats = room * (squares.sum() + prior) / (freedom @ room_seen + 4 * prior)
        keys = rows.astype(self.rows.dtype)
        numbers = np.array([self._numbers.get(row.tobytes(), len(freedom)) for row in keys])
        found = numbers < len(freedom)
        own = numbers[found]
        pooled = POOLED_CALLS * variances[found]
        variances[found] = (squares[own] + pooled) / (freedom[own] + POOLED_CALLS)
        return variances

    def _padded(self, moments: Moments) -> Moments:
        missing = len(self.rows) - len(moments.counts)
        return Moments(
            *(np.concatenate([part, np.zeros((*part.shape[:-1], missing))], -1) for part in moments)
        )
