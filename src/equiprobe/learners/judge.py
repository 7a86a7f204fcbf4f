"""Bounds the gap of a given policy from both sides, until it is known to meet or miss epsilon."""

import hashlib

import numpy as np

from equiprobe.arrays import Ints
from equiprobe.concepts import NASH, Concept
from equiprobe.games import PolicyLike, ProductPolicy, SampledGame
from equiprobe.learners.audit import Audit, stakes_on
from equiprobe.learners.design import Planner
from equiprobe.learners.method import Goal
from equiprobe.learners.model import Model
from equiprobe.learners.table import NO_CELLS, RESOLUTION, TableMethod, check_table_fits
from equiprobe.learners.tuning import T
from equiprobe.results import Status


class Judge(TableMethod):
    """The method behind `certify`."""

    def __init__(self, game: SampledGame, concept: Concept, goal: Goal, policy: PolicyLike) -> None:
        check_table_fits(game)
        self._policy = concept.admit(policy, game.actions)
        independent = isinstance(self._policy, ProductPolicy) and concept.is_nash_on_products
        deviations = (NASH if independent else concept).deviations(game.actions)
        # The samples that chose a policy must never audit it, even under the same seed.
        digest = hashlib.sha256(self._policy.to_array().tobytes()).digest()
        purpose = 1 + int.from_bytes(digest[:16])
        super().__init__(game, concept, deviations, goal, purpose, self._policy)
        self._upper: Audit | None = None
        self._lower: Audit | None = None
        self._scout_calls = 0

    def _next_round(self, model: Model) -> Ints:
        if self._game.deterministic or self._game.noise_scale is not None:
            lower, forms = self._bound_by_cells(self._policy)
            self._record_lower_bound(lower)
            cells = NO_CELLS if self.verdict else self._fill(forms, model)
            if self._game.deterministic and not len(cells):
                self.verdict = self.verdict or Status.UNDECIDED
            if self.verdict or len(cells):
                return cells
        epsilon = self._goal.epsilon
        planner = self._fresh_planner(self._policy, model)
        margin = 0.4 * RESOLUTION * epsilon
        above, below = max(epsilon, planner.gap + margin), min(epsilon, planner.gap - margin)
        lower_is_done = self._lower_bound >= below
        if planner.gap <= epsilon:
            from_above = lower_is_done or self.gap_bound > above
        else:
            from_above = lower_is_done and self.gap_bound > above
        if 3 * self._scout_calls <= self._planned and not (from_above and self._planned > 4 * len(planner.doubts)):
            cells = self._scout(self._policy, planner.stakes, model)
            self._scout_calls += len(cells)
            return cells
        if from_above:
            self._upper = self._upper or Audit(
                planner.stakes.forms.claim, self._policy, self._allowance.spend_on_audit()
            )
            return self._go_on(self._upper, above, model)
        return self._go_on(self._refutation(planner, below, model), -below, model)

    def _refutation(self, planner: Planner, target: float, model: Model) -> Audit:
        """The audit of one deviation, kept for as long as it looks nearly the best."""
        if self._lower is not None:
            gain = -self._lower.ledger.claim.rates(model.means, self._policy.to_array()).sum()
            if gain > (planner.gap + target) / 2:
                return self._lower
        claim = planner.stakes.forms.claim
        best = claim.against(planner.stakes.predicted[: len(claim.options)])
        self._lower = Audit(best, self._policy, self._allowance.spend_on_audit())
        return self._lower

    def _go_on(self, audit: Audit, target: float, model: Model) -> Ints:
        stakes = stakes_on(audit.ledger.claim, self._game, self._policy, model)
        planner = Planner(stakes, model, audit.ledger.outlook(), T.caution)
        design = planner.reach(target)
        self.calls_left = None if design is None else round(design.total)
        # While the gap is barely known, a bet tuned to a narrow margin would be far too timid.
        horizon = min(self._budget_left, 20 * max(self._planned, self._least))
        if design is None or design.total > horizon:
            design = planner.spend(horizon, target)
        return self._bet(audit, stakes, self._policy, design, model, self._step(design))
