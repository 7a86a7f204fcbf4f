"""The audit of the average of what the players have played."""

from functools import partial

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.mixture_policy import MixturePolicy
from equiprobe.families.many_players.arms import Arms
from equiprobe.families.many_players.certificate.pooled import TO_CERTIFY, PooledLedger
from equiprobe.families.many_players.certificate.wagers import Sightings, Wager
from equiprobe.families.many_players.evidence import Evidence, Figures, audited
from equiprobe.families.many_players.survey import Survey


class Average:
    """Keeps the policy equal to the weighted sum of what its ledger has been charged for."""

    def __init__(self, arms: Arms, delta: float, least_rate: float) -> None:
        self._arms = arms
        self._ledger = PooledLedger.open(
            arms.legal, arms.widths, TO_CERTIFY, delta, least_rate, swaps=arms.swaps, frozen=False
        )
        self._survey = Survey.open(np.full(arms.legal.shape, 0.5), arms.slots)
        self._components: tuple[Floats, ...] = ()
        self._weights: tuple[float, ...] = ()

    def take(self, wager: Wager, seen: Sightings) -> Evidence:
        """Charge some calls that were drawn from a wager of one component."""
        self._ledger, self._survey = self._ledger.after(wager, seen), self._survey.after(seen)
        if not self._components or self._components[-1] is not wager.components:
            self._components += (wager.components,)
            self._weights += (0.0,)
        self._weights = (*self._weights[:-1], self._weights[-1] + seen.calls * wager.weight)
        state = self._components, self._weights, self._ledger, self._survey
        return Evidence(self._ledger.gap_bound(), partial(self._figures, *state))

    def _figures(
        self,
        components: tuple[Floats, ...],
        weights: tuple[float, ...],
        ledger: PooledLedger,
        survey: Survey,
    ) -> Figures:
        mixtures = self._arms.unpadded(np.concatenate(components))
        policy = MixturePolicy(np.array(weights) / ledger.weight, mixtures, self._arms.game.actions)
        return audited(self._arms, policy, ledger, survey)
