"""The bound of MAExO: the paper's Lemma F.1, with what a run achieved in place of worst cases.

Each agent has an estimate of every deviation's gain, the sum of some exponents G. With a learning
rate eta for each sample, the mean of the policies played, weighted by eta, has

    gap <= (sum of eta * objective + sum over agents of [largest sum of G + ln(K n / delta)])
           / sum of eta,

for K agents, of which this one has n deviations. The proof is in docs/proofs/classes.md.
"""

from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.theory.classes.certificate.guarantee import Guarantee, guarantee_over
from equiprobe.theory.complexity.agents import Agents
from equiprobe.theory.complexity.instance import Instance

# Bounds the relative error of the objective's sums.
ROUNDING = 1e-12


class Block(NamedTuple):
    """Samples that share a learning rate, a policy and exponents (deviations, cells, outcomes)."""

    rate: float
    policy: Floats
    exponents: Floats
    decisions: Ints


class RegretSums:
    """The sums in the bound, which holds for any rates, policies and exponents.

    Attributes:
        estimates: (deviations,), the sum of the exponents, for all agents in a row.
        objective: The sum of the objectives, weighted by the rates.
        played: (cells,), the sum of the policies, likewise.
    """

    def __init__(self, instance: Instance, agents: Agents, delta: float) -> None:
        self._instance, self._agents, self._delta = instance, agents, delta
        self.estimates, self.objective = np.zeros(len(agents.gains)), 0.0
        self.played = np.zeros(instance.laws.shape[1])

    @staticmethod
    def draw(
        rate: float, policy: Floats, exponents: Floats, size: int, rng: np.random.Generator
    ) -> Block:
        """Fix a block before its outcomes."""
        return Block(rate, policy, exponents, rng.choice(len(policy), size, p=policy))

    def settle(self, block: Block, outcomes: Ints) -> None:
        """Add a block."""
        weight = block.rate * len(outcomes)
        self.estimates += block.exponents[:, block.decisions, outcomes].sum(axis=1)
        self.objective += weight * self._objective_of(block)
        self.played += weight * block.policy

    @property
    def bound(self) -> float:
        """The bound on the gap of the mean policy."""
        weight = float(self.played.sum())
        return regret_bound(
            self.objective, self.estimates, self._agents.counts, weight, self._delta
        )

    def guarantee(self) -> Guarantee:
        """The mean policy, with the better of that bound and its gap in the worst model."""
        instance, joint, bound = self._instance, self.played / self.played.sum(), self.bound
        worst = guarantee_over(instance, joint, np.arange(len(instance.laws)))
        members = np.flatnonzero(instance.gaps(joint) <= bound)
        # A bound that no model meets has failed, and is not used.
        return Guarantee(joint, bound, members) if bound < worst.bound and len(members) else worst

    def _objective_of(self, block: Block) -> float:
        """The paper's (55): the sum of the agents' best deviations, in the worst model."""
        laws = self._instance.laws.reshape(len(self._instance.laws), -1)
        changes = np.expm1(-block.exponents) * block.policy[:, None] / block.rate
        changes = (changes + ROUNDING * np.abs(changes)).reshape(len(changes), -1)
        terms = self._agents.gains @ block.policy + changes @ laws.T
        return float(np.maximum.reduceat(terms, self._agents.start).sum(axis=0).max())


def confidence_term(counts: Ints, delta: float) -> float:
    """The sum of ln(K n / delta) over agents with these numbers of deviations."""
    return float(np.log(len(counts) * counts / delta).sum())


def regret_bound(
    objective: float, estimates: Floats, counts: Ints, weight: float, delta: float
) -> float:
    """The formula above, where `weight` is the sum of the rates."""
    regret = np.maximum.reduceat(estimates, np.cumsum(counts) - counts).sum()
    return max(float(objective + regret + confidence_term(counts, delta)) / weight, 0.0)
