"""One attempt at a bound: a ledger, the policy that it speaks of, and the bets placed in it."""

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.certificates import Bet, Claim, Forms, Ledger, Stakes, Standing
from equiprobe.concepts import Deviations
from equiprobe.games import JointPolicy, Policy, ProductPolicy, SampledGame
from equiprobe.learners.design import Design, Planner
from equiprobe.learners.model import Model
from equiprobe.learners.tuning import T

# An action played this often is the one that a player's other actions are measured against.
ANCHOR_PROBABILITY = 0.85
STAY_PRIOR = 0.6


class Audit:
    """Bets on a claim, round by round.

    Args:
        prior: As for `Ledger`. Only with one may a round bet on another policy.

    Attributes:
        policy: The weighted average of the rounds' policies, those still out included.
        calls: The calls of those rounds.
    """

    def __init__(
        self, claim: Claim, policy: Policy, delta: float, prior: Floats | None = None
    ) -> None:
        self.ledger = Ledger(claim, delta, prior)
        self.policy = policy
        self.calls = 0
        self.frozen = prior is None

    def bet(
        self,
        stakes: Stakes,
        policy: Policy,
        design: Design,
        model: Model,
        size: float,
        most: int | None,
        rng: np.random.Generator,
    ) -> Bet | None:
        """Place about `size` calls of a design for the stakes on a policy.

        Returns None if no bet fits into `most` calls.
        """
        game = stakes.game
        wanted = np.zeros(game.actions.cell_count)
        wanted[stakes.forms.cells] = design.calls
        weight_so_far = self.ledger.outlook().weight
        fraction = size / design.total
        for _ in range(12):
            weight, average = design.weight * fraction, self.policy
            if not self.frozen:
                average = _blend(self.policy, policy, weight / (weight_so_far + weight))
            if not self.frozen and isinstance(average, ProductPolicy) and weight_so_far > 0:
                # An average of products is no product, so bet on exactly what changes.
                added = average.to_array()
                added += (added - self.policy.to_array()) * (weight_so_far / weight)
                stakes = stakes_on(self.ledger.claim, game, average, model, added)
            bet = Bet(stakes, weight, wanted[stakes.forms.cells] * fraction, rng)
            if most is None or len(bet.positions) <= most:
                self.ledger.place(bet)
                self.policy = average
                self.calls += len(bet.positions)
                return bet
            fraction *= min(0.98, most / len(bet.positions))
        return None


def gap_claim(game: SampledGame, deviations: Deviations, policy: Policy) -> Claim:
    """The policy's gap, told by one player alone where game and policy are both symmetric."""
    mirrored = (
        game.symmetric and not (deviations.stay >= 0).any() and np.array_equal(*policy.marginals())
    )
    return Claim.gap(deviations, policy.to_array(), mirrored)


def stakes_on(
    claim: Claim, game: SampledGame, policy: Policy, model: Model, masses: Floats | None = None
) -> Stakes:
    """Stakes on the claim for a policy, or for other masses near it."""
    forms = Forms(claim, game, policy.to_array() if masses is None else masses)
    return Stakes(forms, game, model.means, _anchors(claim, policy))


def option_prior(planner: Planner, target: float) -> Floats:
    """How likely each option is to end up the best of its slot."""
    claim = planner.stakes.forms.claim
    stays = np.isin(claim.options, claim.deviations.stay)
    rates = np.where(stays, -np.inf, planner.stakes.predicted[: len(stays)])
    behind = np.where(stays, np.inf, np.maximum(claim.slot_maxima(rates), -1e300)[claim.slot] - rates)
    odds = (1 + behind / (planner.doubts + target / len(claim.slots))) ** -T.prior_power
    odds /= np.maximum(np.add.reduceat(odds, claim.start), 1e-300)[claim.slot]
    odds = np.where(stays, STAY_PRIOR / (1 - STAY_PRIOR), odds)
    prior: Floats = odds / np.add.reduceat(odds, claim.start)[claim.slot]
    return prior


def fresh_standing(claim: Claim, delta: float, prior: Floats | None = None) -> Standing:
    """Where a new audit would start."""
    return Ledger(claim, delta, prior).outlook()


def _anchors(claim: Claim, policy: Policy) -> Ints:
    """The options that are most likely the best: each slot's only one, staying, or a favourite."""
    if len(claim.options) == len(claim.slots):
        return np.arange(len(claim.options))
    stays = claim.deviations.stay[claim.slots]
    if (stays >= 0).all():
        return np.searchsorted(claim.options, stays)
    # Only commitments come without an option to stay, and their options are the actions.
    return np.flatnonzero(np.concatenate(policy.marginals())[claim.options] >= ANCHOR_PROBABILITY)


def _blend(old: Policy, new: Policy, fraction: float) -> Policy:
    if isinstance(old, ProductPolicy):
        pairs = zip(old.marginals(), new.marginals(), strict=True)
        return ProductPolicy([one + fraction * (other - one) for one, other in pairs], old.actions)
    return JointPolicy(old.to_array() + fraction * (new.to_array() - old.to_array()), old.actions)
