"""The cheapest way to state a policy's gap, and to stake on it."""

from functools import cached_property, lru_cache

import numpy as np

from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.concepts import NASH, Concept, Deviations
from equiprobe.core.policies import Policy, ProductPolicy
from equiprobe.core.sampled import SampledGame
from equiprobe.families.table.certificate.claims import Claim
from equiprobe.families.table.certificate.forms import Forms
from equiprobe.families.table.certificate.ledger import Standing
from equiprobe.families.table.certificate.stakes import Stakes
from equiprobe.families.table.design import Planner
from equiprobe.families.table.model import Model

# An action played this often is the one that a player's other actions are measured against.
ANCHOR_PROBABILITY = 0.85
RECENT_CLAIMS = 3


class Gaps:
    """The gaps of policies, in one game and under one concept."""

    def __init__(self, game: SampledGame, concept: Concept) -> None:
        self.game = game
        self.concept = concept
        self.commitments = NASH.deviations(game.actions)
        # A frozen audit asks about one policy round after round, and large forms are slow to build.
        self.claim = lru_cache(maxsize=1)(self._claim)
        self._recent: dict[Claim, tuple[Policy, Stakes]] = {}

    @cached_property
    def deviations(self) -> Deviations:
        """The concept's own family."""
        return self.concept.deviations(self.game.actions)

    def _claim(self, policy: Policy) -> Claim:
        """The policy's gap: its Nash gap where that is the same, told once if it is symmetric."""
        if isinstance(policy, ProductPolicy) and self.concept.is_nash_on_products:
            mixtures = policy.marginals()
            mirrored = self.game.symmetric and np.array_equal(mixtures[0], mixtures[1])
            return Claim.gap(self.commitments, policy.to_array(), mirrored)
        return Claim.gap(self.deviations, policy.to_array(), mirrored=False)

    def forms(self, policy: Policy) -> Forms:
        """The forms of the policy's gap."""
        return Forms(self.claim(policy), self.game, policy.to_array())

    def stakes(
        self, claim: Claim, policy: Policy, baseline: Floats, masses: Floats | None = None
    ) -> Stakes:
        """Stakes on a claim for a policy, or for other masses near it."""
        if masses is not None:
            forms = Forms(claim, self.game, masses)
            return Stakes(forms, self.game, baseline, _anchors(claim, policy))
        staked, stakes = self._recent.pop(claim, (None, None))
        if stakes is None or staked is not policy:
            stakes = self.stakes(claim, policy, baseline, policy.to_array())
        else:
            stakes = stakes.rebased(baseline)
        self._recent = dict([*self._recent.items(), (claim, (policy, stakes))][-RECENT_CLAIMS:])
        return stakes

    def planner(
        self, stakes: Stakes, model: Model, standing: Standing, pessimism: float = 0.0
    ) -> Planner:
        """What spreads the calls for some stakes over their cells."""
        return Planner(stakes, model, standing, pessimism)


def _anchors(claim: Claim, policy: Policy) -> Ints:
    """The options that are most likely the best: each slot's only one, staying, or a favourite."""
    if len(claim.options) == len(claim.slots):
        return np.arange(len(claim.options))
    if claim.stays.any():
        return np.flatnonzero(claim.stays)
    # Only commitments come without an option to stay, and their options are the actions.
    return np.flatnonzero(np.concatenate(policy.marginals())[claim.options] >= ANCHOR_PROBABILITY)
