"""One attempt at a bound: a ledger, the policy that it speaks of, and the bets placed in it."""

from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.policies import JointPolicy, Policy, ProductPolicy
from equiprobe.families.table.certificate.claims import Claim
from equiprobe.families.table.certificate.ledger import Bet, Ledger
from equiprobe.families.table.claims import Gaps
from equiprobe.families.table.design import Design, Planner
from equiprobe.families.table.model import Model

# The prior chance that not deviating is a slot's best option.
STAY_PRIOR = 0.6
SHRINKING_TRIES = 12
# A round is planned before its weight is known, as if it were this share of all the weight.
USUAL_STEP = 0.15


class Play(NamedTuple):
    """A policy to bet on, the planner for those stakes, and its design if it has one."""

    policy: Policy
    planner: Planner
    design: Design | None

    @property
    def cost(self) -> float:
        """The calls that the design is forecast to take."""
        return np.inf if self.design is None else self.design.total


class Audit:
    """Bets on a claim, round by round.

    Args:
        prior: As for `Ledger`. Without one the audit is *frozen*: it bets on one policy only.

    Attributes:
        policy: The weighted average of the rounds' policies, those still out included.
        calls: The calls of those rounds.
        horizon: The weight that the last design expected still to come.
    """

    def __init__(
        self, gaps: Gaps, claim: Claim, policy: Policy, delta: float, prior: Floats | None = None
    ) -> None:
        self._gaps = gaps
        self.ledger = Ledger(claim, delta, prior)
        self.frozen = prior is None
        self._stays_a_product = not self.frozen and isinstance(policy, ProductPolicy)
        self.policy = policy
        self.calls = 0
        self.horizon = 0.0

    def play(self, policy: Policy, model: Model, target: float) -> Play:
        """What it would take to bring the bound to the target by betting on this policy."""
        masses = None
        # Between opposed players a gap depends on the masses only through their marginals.
        correcting = self.calls > 0 and policy is not self.policy and not self._gaps.game.opposed
        if self._stays_a_product and correcting:
            masses = self._change_to(_blend(self.policy, policy, USUAL_STEP), USUAL_STEP)
        stakes = self._gaps.stakes(self.ledger.claim, policy, model.means, masses)
        planner = self._gaps.planner(stakes, model, self.ledger.outlook())
        return Play(policy, planner, planner.reach(target))

    def bet(
        self, play: Play, design: Design, size: float, most: int, rng: np.random.Generator
    ) -> Bet | None:
        """Place about `size` calls of a design. Returns None if no bet fits into `most` calls."""
        stakes, weight_so_far = play.planner.stakes, self.ledger.outlook().weight
        wanted = np.zeros(self.policy.actions.cell_count)
        wanted[stakes.forms.cells] = design.calls
        fraction = (size - 1e-6) / design.total
        for _ in range(SHRINKING_TRIES):
            weight, average = design.weight * fraction, self.policy
            step = weight / (weight_so_far + weight)
            if not self.frozen and play.policy is not self.policy:
                average = _blend(self.policy, play.policy, step)
            if self._stays_a_product and play.policy is not self.policy:
                means, masses = play.planner.model.means, self._change_to(average, step)
                stakes = self._gaps.stakes(self.ledger.claim, average, means, masses)
            bet = Bet(stakes, weight, wanted[stakes.forms.cells] * fraction, rng)
            if len(bet.positions) <= most:
                self.ledger.place(bet)
                self.policy, self.horizon = average, design.weight
                self.calls += len(bet.positions)
                return bet
            fraction *= min(0.98, most / len(bet.positions))
        return None

    def _change_to(self, average: Policy, step: float) -> Floats:
        """The masses that turn the policy into `average`, given this share of all the weight.

        An average of products is no product, so a round bets on exactly what changes.
        """
        before = self.policy.to_array()
        masses: Floats = before + (average.to_array() - before) / step
        return masses


def option_prior(planner: Planner, epsilon: float) -> Floats:
    """How likely each option is to end up the best of its slot."""
    claim = planner.stakes.forms.claim
    rates = np.where(claim.stays, planner.gains.min(), planner.gains)
    behind = claim.slot_maxima(rates)[claim.slot] - rates
    odds = (1 + behind / (planner.doubts + epsilon / len(claim.slots))) ** -2.0
    deviating = claim.slot_sums(np.where(claim.stays, 1e-300, odds))[claim.slot]
    odds = np.where(claim.stays, deviating * STAY_PRIOR / (1 - STAY_PRIOR), odds)
    prior: Floats = odds / claim.slot_sums(odds)[claim.slot]
    return prior


def _blend(old: Policy, new: Policy, fraction: float) -> Policy:
    if isinstance(old, ProductPolicy):
        pairs = zip(old.marginals(), new.marginals(), strict=True)
        return ProductPolicy([one + fraction * (other - one) for one, other in pairs], old.actions)
    return JointPolicy(old.to_array() + fraction * (new.to_array() - old.to_array()), old.actions)
