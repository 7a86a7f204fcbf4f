"""The audit of one fixed policy whose gap is stated over arms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from equiprobe.confidence.betting import INTERVALS_SHARE, two_sided_radii
from equiprobe.core.arrays import Floats, Ints, sum_by
from equiprobe.core.sampled import SampledGame
from equiprobe.families.structured.certificate.arms import Slot, best_choice


class ArmBet:
    """One round: a weight, a guess at each profile's mean, and the calls that will settle it.

    Args:
        guesses: Per slot, the player's mean reward at each profile. They need not be right.
        wanted: Per slot, the calls wished for at each profile, all above 0.
        size: The calls to make. With a noise scale, at least one for each profile.

    Attributes:
        weight: The weight asked for, or as much of it as the calls can bear.
        positions: Each call's profile, counting through the slots in order.
    """

    def __init__(
        self,
        game: SampledGame,
        slots: Sequence[Slot],
        guesses: Sequence[Floats],
        wanted: Sequence[Floats],
        weight: float,
        size: int,
        rng: np.random.Generator,
    ) -> None:
        calls = np.concatenate(wanted)
        calls *= size / calls.sum()
        if game.noise_scale is None:
            least = [slot.least_calls(game, own) for slot, own in zip(slots, guesses, strict=True)]
            weight /= max(1.0, float((weight * np.concatenate(least) / calls).max()))
            self.positions: Ints = rng.choice(len(calls), size, p=calls / size)
        else:
            # Without a range a mean may be anywhere, so no profile's weight is left to chance.
            extra = np.cumsum(np.maximum(calls - 1, 1e-9))
            calls = 1 + np.diff(np.rint(extra / extra[-1] * (size - len(calls))), prepend=0)
            self.positions = rng.permutation(np.repeat(np.arange(len(calls)), calls.astype(int)))
        self.weight = float(weight)
        self.guesses = guesses
        self.starts = np.cumsum([0, *map(len, guesses)])
        self.scales = weight * np.concatenate([slot.chance for slot in slots]) / calls


class Totals(NamedTuple):
    """One slot's account: per option, its score; per arm, what intervals are made from."""

    scores: Floats
    sums: Floats
    squares: Floats
    reach: Floats


@dataclass(frozen=True)
class ArmAccount:
    """An audit's totals. Its bounds hold, except with chance `delta`, after every round at once.

    Attributes:
        suspects: Per slot, the coefficients of one real deviation, chosen before the first call.
    """

    game: SampledGame
    slots: Sequence[Slot]
    suspects: Sequence[Floats]
    delta: float
    weight: float
    totals: Sequence[Totals]

    @classmethod
    def open(
        cls, game: SampledGame, slots: Sequence[Slot], guesses: Sequence[Floats], delta: float
    ) -> Self:
        """An empty account. Its lower bound will follow the deviation that the guesses favour."""
        suspects, totals = [], []
        for slot, guess in zip(slots, guesses, strict=True):
            gains = slot.gains(guess)[: slot.exact]
            suspects.append(slot.options[gains.argmax()] * (gains.max() > 0))
            totals.append(Totals(np.zeros(len(slot.options)), *np.zeros((3, len(slot.value)))))
        return cls(game, slots, suspects, delta, 0.0, totals)

    @property
    def price(self) -> float:
        """What confidence adds to the scores."""
        return -math.log(self.delta * (1 - INTERVALS_SHARE))

    def bound(self) -> float:
        """An upper bound on the policy's gap."""
        if self.weight == 0:
            return math.inf
        pairs = zip(self.slots, self.totals, strict=True)
        score = float(best_choice([own.scores[slot.moving] for slot, own in pairs]))
        return max((score + self.price) / self.weight, 0.0)

    def reversed_bound(self) -> float:
        """A lower bound on the policy's gap, if the slots were made by `Slot.reversed`."""
        return float(sum(slot.slack[0] for slot in self.slots)) - self.bound()

    def settled(self, bet: ArmBet, rewards: Floats) -> Self:
        """The account after a bet's rewards (calls, K)."""
        totals = [self._after(index, bet, rewards) for index in range(len(self.slots))]
        return replace(self, weight=self.weight + bet.weight, totals=totals)

    def option_intervals(self) -> list[Floats]:
        """Per slot, (options, 2): bounds on each option, with its slack."""
        pairs = zip(self.slots, self.totals, strict=True)
        ends = self._intervals(np.hstack([_of_forms(slot.options, own) for slot, own in pairs]))
        ends += np.concatenate([slot.slack for slot in self.slots])[:, None]
        return np.split(ends, np.cumsum([len(slot.options) for slot in self.slots])[:-1])

    def overall_intervals(self) -> Floats:
        """(K + 1, 2): bounds on each player's value, then on the suspects' total gain."""
        combined = np.zeros((3, len(self.game.players) + 1))
        for slot, suspect, own in zip(self.slots, self.suspects, self.totals, strict=True):
            forms, columns = _of_forms(np.array([slot.value, suspect]), own), [slot.player, -1]
            combined[:2, columns] += forms[:2]
            combined[2, columns] = np.maximum(combined[2, columns], forms[2])
        return self._intervals(combined)

    def _intervals(self, forms: Floats) -> Floats:
        sums, squares, reach = forms
        bounded = self.game.noise_scale is None
        # Half for the options' intervals, and half for the overall ones.
        radii = two_sided_radii(squares, reach, bounded, INTERVALS_SHARE * self.delta / 2)
        ends: Floats = np.column_stack([sums - radii, sums + radii]) / self.weight
        return ends

    def _after(self, index: int, bet: ArmBet, rewards: Floats) -> Totals:
        slot, before, guess = self.slots[index], self.totals[index], bet.guesses[index]
        first, stop = bet.starts[index : index + 2]
        mine = (first <= bet.positions) & (bet.positions < stop)
        places, scales = bet.positions[mine] - first, bet.scales[first:stop]
        arms, count = slot.arm[places], len(slot.value)
        surprises = scales[places] * (rewards[mine, slot.player] - guess[places])
        sums = bet.weight * slot.by_arm(guess) + sum_by(arms, surprises, count)
        reach = before.reach.copy()
        if self.game.noise_scale is None:
            low, high = self.game.limits[slot.player]
            np.maximum.at(reach, slot.arm, scales * np.maximum(high - guess, guess - low))
            squares, charges = sum_by(arms, surprises**2, count), _charges(slot, arms, surprises)
        else:
            squares = sum_by(arms, (self.game.noise_scale * scales[places]) ** 2, count)
            charges = slot.squares @ squares / 2
        scores = before.scores + slot.options @ sums + bet.weight * slot.slack + charges
        return Totals(scores, before.sums + sums, before.squares + squares, reach)


def _of_forms(forms: Floats, totals: Totals) -> Floats:
    """(3, forms): the sum, the sum of squares and the reach of linear forms in a slot's arms."""
    reach = (np.abs(forms) * totals.reach).max(axis=1)
    return np.array([forms @ totals.sums, forms**2 @ totals.squares, reach])


def _charges(slot: Slot, arms: Ints, surprises: Floats) -> Floats:
    """Per option, at least the sum over calls of -ln(1 - x) - x, x = coefficient * surprise."""
    count = len(slot.value)
    charges = np.zeros(len(slot.options))
    for sign in 1, -1:
        sizes, largest = np.maximum(sign * surprises, 0), np.zeros(count)
        np.maximum.at(largest, arms, sizes)
        # The curvature rises with x, so its value at an arm's largest x serves for all of them.
        worst = np.maximum(sign * slot.options * largest, 1e-3)
        curvature = -(np.log1p(-worst) + worst) / worst**2
        quadratic = curvature * slot.squares * sum_by(arms, sizes**2, count)
        # Where x is negative, the logarithm is positive and can be left out.
        linear = -sign * slot.options * sum_by(arms, sizes, count)
        charges += np.where(linear > 0, np.minimum(quadratic, linear), quadratic).sum(axis=1)
    return charges
