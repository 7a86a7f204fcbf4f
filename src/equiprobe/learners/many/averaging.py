"""CCE and CE: the players learn, and the average of what they played is certified as they go."""

from functools import partial

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.certificates.pooled import TO_CERTIFY, PooledLedger
from equiprobe.certificates.wagers import Sightings, Wager
from equiprobe.games import ProductPolicy
from equiprobe.games.mixture_policy import MixturePolicy
from equiprobe.learners.many.base import ManyMethod, Script
from equiprobe.learners.many.dynamics import Dynamics
from equiprobe.learners.many.evidence import Evidence, Figures, audited
from equiprobe.learners.many.survey import Survey
from equiprobe.learners.method import Goal

LEARNING = 0
# The smallest bet, in units of epsilon per player and action.
LEAST_RATE = 0.4
# A bound falls as about this power of the calls.
DECAY = 0.55


class Averaging(ManyMethod):
    """One audit that lasts the whole run, so every call both teaches and certifies."""

    def __init__(self, dynamics: Dynamics, concept: str, goal: Goal) -> None:
        arms = dynamics.arms
        start = ProductPolicy(arms.unpadded(arms.uniform), arms.game.actions)
        super().__init__(arms, concept, goal, LEARNING, start)
        self._dynamics = dynamics
        self._components: tuple[Floats, ...] = ()
        self._weights: tuple[float, ...] = ()

    def _script(self) -> Script:
        arms, dynamics = self._arms, self._dynamics
        dynamics.warm_start(*self._warm)
        each = min(self._goal.epsilon / arms.widths.sum(), 1.0)
        least_rate = (
            LEAST_RATE * each / arms.width / dynamics.weight(2 * arms.width / max(each, 1e-9) ** 2)
        )
        delta = self._goal.allowance.spend_on_audit()
        self._ledger = PooledLedger.open(
            arms.legal, arms.widths, arms.swaps, False, delta, TO_CERTIFY, least_rate
        )
        self._survey = Survey.open(dynamics.guesses, arms.width if arms.swaps else 1)
        while True:
            wager, stop = (
                dynamics.wager(self._planned),
                self._planned + dynamics.block(self._planned),
            )
            while self._planned < stop:
                self._forecast()
                yield self._bet(wager, stop - self._planned, self._take)

    def _take(self, wager: Wager, seen: Sightings) -> None:
        self._dynamics.update(wager, seen)
        self._ledger, self._survey = self._ledger.after(wager, seen), self._survey.after(seen)
        # The policy must stay equal to the weighted sum of what the ledger has been charged for.
        if not self._components or self._components[-1] is not wager.components:
            self._components += (wager.components,)
            self._weights += (0.0,)
        self._weights = (*self._weights[:-1], self._weights[-1] + seen.calls * wager.weight)
        state = self._components, self._weights, self._ledger, self._survey
        self._note(Evidence(self._ledger.gap_bound(), partial(self._figures, *state)))

    def _figures(
        self,
        components: tuple[Floats, ...],
        weights: tuple[float, ...],
        ledger: PooledLedger,
        survey: Survey,
    ) -> Figures:
        mixtures = self._arms.unpadded(np.concatenate(components))
        policy = MixturePolicy(np.array(weights) / ledger.weight, mixtures, self._arms.game.actions)
        return audited(policy, ledger, survey)

    def _forecast(self) -> None:
        # Until the bound is well under the range, it says little of the noise.
        if self.gap_bound < self._arms.widths.sum() / 2:
            growth = min(self.gap_bound / self._goal.epsilon, 1e9) ** (1 / DECAY)
            self.calls_left = max(round(self._absorbed * growth) - self._planned, 0)
