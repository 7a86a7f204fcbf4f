"""One attempt at a bound on one policy, and what the model expects of it."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.sampled import SampledGame
from equiprobe.families.structured.certificate.arm_ledger import ArmAccount, ArmBet
from equiprobe.families.structured.certificate.arms import Slot
from equiprobe.families.structured.lottery import Lottery
from equiprobe.families.structured.places import Places
from equiprobe.families.structured.plan import Guess, Plan, Stake, Standing, gap_of
from equiprobe.families.structured.structure import Model


class Prospect:
    """A policy's slots, as a model sees them.

    Args:
        refuting: Whether the slots are reversed, so that an audit bounds the gap from below.

    Attributes:
        gap: The model's value of the statement, of which `real_gap` is what deviations attain.
        doubt: How much higher the statement would be with every option a standard error up.
    """

    def __init__(
        self,
        game: SampledGame,
        policy: Lottery,
        slots: Sequence[Slot],
        model: Model,
        places: Places,
        refuting: bool = False,
    ) -> None:
        self.game, self.policy, self.slots, self.refuting = game, policy, slots, refuting
        self.guesses = [_guess(game, slot, model, places) for slot in slots]
        self.gap = gap_of(self.gains(0))
        self.doubt = gap_of(self.gains(1)) - self.gap
        pairs = zip(slots, self.guesses, strict=True)
        self.real_gap = gap_of([guess.gains[: slot.exact] for slot, guess in pairs])
        # With a noise scale, a round plays every profile.
        self.least_round = (game.noise_scale is not None) * sum(len(slot.arm) for slot in slots)

    def gains(self, pessimism: float) -> list[Floats]:
        """The options' gains, raised by this many standard errors."""
        return [guess.gains + pessimism * guess.doubts for guess in self.guesses]

    def reversed_slots(self) -> list[Slot]:
        """The slots in which the model sees a gain, each with its best deviation reversed."""
        pairs = zip(self.slots, self.guesses, strict=True)
        real = [(slot, guess.gains[: slot.exact]) for slot, guess in pairs]
        # The lift keeps each option above 0, which every slot offers too.
        return [
            slot.reversed(int(own.argmax()), 3 * own.max()) for slot, own in real if own.max() > 0
        ]

    def account(self, delta: float) -> ArmAccount:
        """An empty account for an audit of the policy."""
        means = [guess.means for guess in self.guesses]
        return ArmAccount.open(self.game, self.slots, means, delta)

    def plan(self, standing: Standing, target: float, pessimism: float) -> Plan:
        """A plan for the target or, if that is out of reach, for learning more."""
        gains = self.gains(pessimism)
        room = target - gap_of(gains)
        margin = room if room > 0 else max(self.doubt, target / 2)
        return Plan(self.slots, self.guesses, gains, margin, standing)


class Audit:
    """Bets on one policy, round by round.

    Attributes:
        calls: The calls of its rounds, those still out included.
    """

    def __init__(self, prospect: Prospect, delta: float) -> None:
        self.policy, self.refuting = prospect.policy, prospect.refuting
        self.account = prospect.account(delta)
        self.calls = 0
        self._open: deque[tuple[ArmBet, Stake]] = deque()

    def outlook(self) -> Standing:
        """The standing if the calls still out go as expected: for planning only."""
        scores, weight = [own.scores for own in self.account.totals], self.account.weight
        for bet, stake in self._open:
            pairs = zip(scores, stake.levels, strict=True)
            scores, weight = [now + bet.weight * level for now, level in pairs], weight + bet.weight
        return Standing(self.account.price, scores, weight)

    def bet(self, prospect: Prospect, stake: Stake, size: int, rng: np.random.Generator) -> ArmBet:
        """Place a round of `size` calls."""
        weight = size / sum(own.sum() for own in stake.calls)
        means = [guess.means for guess in prospect.guesses]
        bet = ArmBet(prospect.game, self.account.slots, means, stake.calls, weight, size, rng)
        self._open.append((bet, stake))
        self.calls += size
        return bet

    def settle(self, rewards: Floats) -> None:
        """Enter the oldest bet's rewards, which may be followed by those of other calls."""
        bet, _ = self._open.popleft()
        self.account = self.account.settled(bet, rewards[: len(bet.positions)])


def _guess(game: SampledGame, slot: Slot, model: Model, places: Places) -> Guess:
    means = np.clip(model.means(slot.profiles)[:, slot.player], *game.limits[slot.player])
    squared_errors = ((slot.options @ model.covariance(slot)) * slot.options).sum(axis=1)
    return Guess(
        means,
        places.variances(slot.profiles, slot.player, means),
        slot.least_calls(game, means),
        slot.gains(means),
        np.sqrt(np.maximum(squared_errors, 0)),
    )
