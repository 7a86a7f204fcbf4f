"""The two phases of E2D+ for PAC (the paper's Theorem D.1), which end in a set of models.

The first plays from any distributions q, while an oracle estimates the true model. The second
checks a few of those rounds, each with a fresh oracle. The truth is within a radius of the estimate
that passed best, under that round's q. The proof is in docs/proofs/classes.md.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Bools, Floats, Ints
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_number
from equiprobe.theory.classes.certificate.guarantee import Guarantee
from equiprobe.theory.classes.certificate.oracles import Oracle
from equiprobe.theory.complexity.divergences import TIE, squared_hellinger
from equiprobe.theory.complexity.instance import Instance


class Schedule(NamedTuple):
    """E2D+ explores for `length` samples (J), then takes as many in each of `checks` (L)."""

    checks: int
    length: int
    radius: float


def e2d_schedule(
    samples: int, delta: float, error_bound: Callable[[int, float], float]
) -> Schedule:
    """The phases and the radius of Theorem D.1, for an oracle with this `error_bound`."""
    checks = math.ceil(math.log(2 / delta))
    error = error_bound(math.ceil(2 * samples / checks), delta / (4 * checks))
    if as_number(error, "the oracle's error_bound") < 0:
        raise InputError(f"the oracle's error_bound cannot be negative, but it is {error:g}")
    length = samples // (checks + 1)
    # With no sample in a phase, nothing may be excluded; no two laws are 2 apart.
    return Schedule(checks, length, 8 * math.sqrt(checks * error / samples) if length else 2.0)


class TwoPhases:
    """Draws the samples of a run of this length, and feeds them to the oracle.

    Attributes:
        checks: The rounds that the second phase checks.
        radius: The Hellinger distance within which the truth lies.
    """

    def __init__(
        self,
        instance: Instance,
        oracle: Oracle,
        samples: int,
        delta: float,
        rng: np.random.Generator,
    ) -> None:
        self._instance, self._oracle, self._rng = instance, oracle, rng
        self.checks, self._length, radius = e2d_schedule(samples, delta, oracle.error_bound)
        self.radius = radius + oracle.cover_radius
        self._total = self._length * (self.checks + 1)
        # Drawn now, so that only these rounds need be remembered. Nothing played depends on them.
        self._checked = rng.integers(max(self._length, 1), size=self.checks).tolist()
        self._rounds: dict[int, tuple[Floats, Floats]] = {}
        self._predictions = np.zeros((self.checks, len(instance.laws)))
        self._state, self._drawn, self._settled = oracle.start(), 0, 0

    @property
    def calls_left(self) -> int:
        """The samples that have yet to be drawn."""
        return self._total - self._drawn

    def draw(self, design: Callable[[Floats], Floats], most: int) -> Ints:
        """The next decisions, if any. `design` gives q for the estimate's law (cells, outcomes)."""
        # Each round of the first phase needs the outcome of the one before.
        if not self.calls_left or self._settled < self._drawn <= self._length:
            return np.zeros(0, np.intp)
        phase, done = divmod(self._drawn, self._length)
        if phase:
            explore, size = self._rounds[self._checked[phase - 1]][1], self._length - done
        else:
            estimate = self._law(self._oracle.predict(self._state))
            explore, size = np.maximum(design(estimate), 0), 1
            explore /= explore.sum()
            if done in self._checked:
                self._rounds[done] = estimate, explore
        points = self._rng.random(min(size, most))
        self._drawn += len(points)
        return explore.cumsum()[:-1].searchsorted(points, side="right")

    def settle(self, decisions: Ints, outcomes: Ints) -> Ints | None:
        """Take the outcomes of one draw. After the last, return the models that may be true."""
        oracle, phase = self._oracle, self._settled // self._length
        for decision, outcome in zip(decisions.tolist(), outcomes.tolist(), strict=True):
            if phase:
                self._predictions[phase - 1] += oracle.predict(self._state)
            self._state = oracle.update(self._state, decision, outcome)
        self._settled += len(outcomes)
        if self._settled % self._length == 0:
            self._state = oracle.start()
        if self._settled < self._total:
            return None
        rounds, means = [self._rounds[each] for each in self._checked], self._predictions
        errors = [
            squared_hellinger(estimate, self._law(mean / self._length)) @ explore
            for (estimate, explore), mean in zip(rounds, means, strict=True)
        ]
        return np.flatnonzero(self.near(*rounds[int(np.argmin(errors))]))

    def near(self, estimate: Floats, explore: Floats) -> Bools:
        """Which models are within the radius of a law, on average over q."""
        return self._instance.distances(estimate) @ explore <= TIE * self.radius**2

    def _law(self, weights: ArrayLike) -> Floats:
        return self._instance.mixture(self._instance.models.as_weights(weights))


def widened(guarantee: Guarantee, oracle: Oracle) -> Guarantee:
    """What a guarantee for the models gives for the truth, where they may only cover it."""
    if oracle.cover_radius or oracle.gap_error:
        return Guarantee(guarantee.joint, guarantee.bound + oracle.gap_error, guarantee.members[:0])
    return guarantee
