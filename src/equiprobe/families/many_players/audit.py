"""The audit of a frozen policy, on fresh samples."""

import math
from functools import partial

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.mixture_policy import MixturePolicy
from equiprobe.core.policies import ProductPolicy
from equiprobe.families.many_players.arms import Arms
from equiprobe.families.many_players.certificate.pooled import PooledLedger, Split
from equiprobe.families.many_players.certificate.wagers import Sightings, Wager
from equiprobe.families.many_players.design import Designer
from equiprobe.families.many_players.evidence import Evidence, audited
from equiprobe.families.many_players.survey import Survey

# The smallest bet, in units of epsilon per player, times the chance of the rarest arm.
LEAST_RATE = 0.2
# The bets serve for an epsilon this many times smaller than the one that they were sized for.
LEEWAY = 3
# A round is worth planning from this size, and overshoots by at most this share of the calls.
SMALLEST_ROUND = 32
GROWTH = 0.08


class Candidate:
    """A frozen policy, and all that has been learned of it in any of its audits."""

    def __init__(
        self, arms: Arms, policy: ProductPolicy | MixturePolicy, epsilon: float, prior: Floats
    ) -> None:
        self.arms, self.policy, self.epsilon = arms, policy, epsilon
        if isinstance(policy, MixturePolicy):
            used = policy.weights > 0
            self._chances, self._components = (
                policy.weights[used],
                arms.padded(policy.mixtures)[used],
            )
        else:
            self._chances, self._components = np.ones(1), arms.padded(policy.marginals())[None]
        self._designer = Designer(arms, self._chances, self._components)
        self.survey = Survey.open(prior, arms.slots)
        self.design = self._designer.design(self.survey, self.epsilon)

    def aim_at(self, epsilon: float) -> None:
        """Plan for this gap from now on."""
        if epsilon != self.epsilon:
            self.epsilon, self.design = epsilon, self._designer.design(self.survey, epsilon)

    def wager(self) -> Wager:
        """The next round."""
        solos, guesses = self.design.solos, self.survey.guesses
        return Wager(self._chances, self._components, solos, self.arms.swaps, guesses, 1.0)

    def arm_chances(self, solos: Floats) -> Floats:
        """(K, A): the chance that a call shows each arm."""
        return solos + (1 - float(solos.sum())) * self._designer.marginals

    def learn(self, wager: Wager, seen: Sightings) -> None:
        """Take some calls, which count the same whatever the design was when they were drawn."""
        stakes = seen.stakes * self.arm_chances(wager.solos).reshape(-1, 1)[seen.arms]
        self.survey = self.survey.after(seen._replace(stakes=stakes))
        self.design = self._designer.design(self.survey, self.epsilon)


class Audit:
    """One share of delta, spent on a candidate. It keeps the best bounds that it has reached.

    Args:
        earlier: A finished audit of the same candidate, whose bounds still hold.
    """

    def __init__(
        self, candidate: Candidate, delta: float, split: Split, earlier: "Audit | None" = None
    ) -> None:
        self.candidate, self.calls, self._sized_for = candidate, 0, candidate.epsilon
        self.upper: float = earlier.upper if earlier else math.inf
        self.lower: float = earlier.lower if earlier else 0.0
        arms = candidate.arms
        chances = candidate.arm_chances(candidate.design.solos)[arms.legal]
        rarest = max(chances.min(), 1 / len(chances))
        least_rate = LEAST_RATE * rarest * candidate.epsilon / arms.widths.sum()
        self._ledger = PooledLedger.open(
            arms.legal, arms.widths, split, delta, least_rate, swaps=arms.swaps, frozen=True
        )

    @property
    def is_outgrown(self) -> bool:
        """Whether even the smallest bet is too large for the candidate's present epsilon."""
        return LEEWAY * self.candidate.epsilon < self._sized_for

    @property
    def round_size(self) -> float:
        """Large enough to be worth planning, and small enough not to overshoot."""
        return max(SMALLEST_ROUND, GROWTH * self.calls)

    @property
    def calls_left(self) -> int:
        """A forecast."""
        return round(max(self.candidate.design.cost - self.calls, self.round_size))

    def take(self, wager: Wager, seen: Sightings) -> Evidence:
        """Charge some calls that were drawn from one of the candidate's wagers."""
        candidate = self.candidate
        candidate.learn(wager, seen)
        self.calls += seen.calls
        self._ledger = ledger = self._ledger.after(wager, seen)
        self.upper = min(self.upper, ledger.gap_bound())
        self.lower = max(self.lower, ledger.gap_lower_bound())
        shown = candidate.arms, candidate.policy, ledger, candidate.survey, self.lower
        return Evidence(self.upper, partial(audited, *shown))
