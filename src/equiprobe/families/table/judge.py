"""Bounds the gap of a given policy from both sides, until it is known to meet or miss epsilon."""

import math
from collections.abc import Sequence

from equiprobe.core.arrays import Ints
from equiprobe.engine.method import Goal, closing_targets
from equiprobe.families.table.audit import Audit, Play
from equiprobe.families.table.base import NO_CELLS, PATIENCE, TableMethod
from equiprobe.families.table.certificate.claims import Claim
from equiprobe.families.table.claims import Gaps
from equiprobe.families.table.design import Planner
from equiprobe.families.table.search import Search

# While the policy looks exploitable, this share of the calls goes to a rough bound from above,
# which also finds better deviations. It starts afresh each time the calls grow by this factor.
ROUGH_SHARE = 1 / 3
ROUGH_GROWTH = 4
# No bet is tuned to more than this many times the calls so far: the margin is too unsure.
FURTHEST_HORIZON = 12
# Before a refutation is tried, the gap must stand this many standard errors above epsilon:
# now, and by the end of the budget.
ERRORS_NOW = 1.0
ERRORS_AT_THE_END = 3.0


class Judge(TableMethod):
    """The method behind `certify`."""

    def __init__(self, gaps: Gaps, goal: Goal, purpose: int, searches: Sequence[Search]) -> None:
        super().__init__(gaps, goal, purpose, searches)
        self._policy = self._record.latest
        self._above: Audit | None = None
        self._below: Audit | None = None
        self._rough: Audit | None = None
        self._rough_calls = self._rough_until = 0

    def _next_round(self) -> Ints:
        model, epsilon, planned = self._model(), self._goal.epsilon, self._samples.planned
        if self._game.noise_scale is not None:
            bounds = self._cell_bounds()
            forms = self._bound_by_cells(self._policy, bounds)
            unseen = self._unseen(forms, model)
            self._rule_out(bounds, model)
            if self.verdict or len(unseen):
                return self._fill(NO_CELLS if self.verdict else unseen, len(forms.owner))
        planner = self._fresh_planner(self._policy, model)
        floor, ceiling = closing_targets(planner.gap, epsilon)
        errors = max(ERRORS_NOW, ERRORS_AT_THE_END * math.sqrt(planned / self._budget_left))
        exploitable = planner.gap - errors * planner.gap_doubt > epsilon
        if self.gap_bound > ceiling and not (exploitable and self._record.lower_bound < floor):
            return self._from_above(planner, ceiling)
        if self._rough_calls <= ROUGH_SHARE * planned:
            return self._roughly(planner)
        below = self._refutation(planner, floor)
        return self._go_on(below, below.play(self._policy, model, -floor), -floor)

    def _from_above(self, fresh: Planner, ceiling: float) -> Ints:
        """Go on with the audit of the gap, start one if that is better, or learn more first."""
        play = Play(self._policy, fresh, fresh.reach(ceiling))
        horizon = FURTHEST_HORIZON * self._samples.experience
        last_chance = self._budget_left <= horizon
        if self._above is not None:
            going = self._above.play(self._policy, fresh.model, ceiling)
            if going.cost <= PATIENCE * play.cost or play.cost > self._budget_left:
                return self._go_on(self._above, going, ceiling)
            self._above = None
        if play.cost > horizon and not last_chance:
            self._forecast(play)
            return self._scout(play)
        self._above = self._audit(fresh.stakes.forms.claim, self._allowance.spend_on_audit())
        first = self._above.play(self._policy, fresh.model, ceiling)
        return self._go_on(self._above, first, ceiling)

    def _roughly(self, fresh: Planner) -> Ints:
        planned = self._samples.planned
        if self._rough is None or planned >= self._rough_until:
            self._rough = self._audit(fresh.stakes.forms.claim, self._allowance.spend_on_scout())
            self._rough_until = ROUGH_GROWTH * planned
        play = self._rough.play(self._policy, fresh.model, self._goal.epsilon)
        design = play.planner.spend(max(planned // 2, len(fresh.gains)), self._goal.epsilon)
        cells = self._advance(self._rough, play, design)
        self._rough_calls += len(cells)
        return cells

    def _refutation(self, fresh: Planner, floor: float) -> Audit:
        """The audit of one deviation, kept for as long as it looks nearly the best."""
        if self._below is not None:
            rates = self._below.ledger.claim.rates(fresh.model.means, self._policy.to_array())
            if -rates.sum() > (fresh.gap + floor) / 2:
                return self._below
        best = fresh.stakes.forms.claim.against(fresh.gains)
        self._below = self._audit(best, self._allowance.spend_on_audit())
        return self._below

    def _audit(self, claim: Claim, delta: float) -> Audit:
        return Audit(self._gaps, claim, self._policy, delta)

    def _go_on(self, audit: Audit, play: Play, target: float) -> Ints:
        self._forecast(play)
        design, horizon = play.design, FURTHEST_HORIZON * max(self._samples.experience, 1)
        if design is None or design.total > min(self._budget_left, horizon):
            design = play.planner.spend(min(self._budget_left, horizon), target)
        return self._advance(audit, play, design)
