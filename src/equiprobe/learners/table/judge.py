"""Bounds the gap of a given policy from both sides, until it is known to meet or miss epsilon."""

from collections.abc import Sequence

from equiprobe.arrays import Ints
from equiprobe.learners.method import Goal
from equiprobe.learners.table.audit import Audit, Play
from equiprobe.learners.table.base import NO_CELLS, TableMethod
from equiprobe.learners.table.claims import Gaps
from equiprobe.learners.table.design import Planner
from equiprobe.learners.table.model import Model
from equiprobe.learners.table.record import RESOLUTION
from equiprobe.learners.table.searches import Search

# While the policy looks exploitable, this share of the calls looks for a better deviation.
SCOUT_SHARE = 1 / 3
# No bet is tuned to more than this many times the calls so far: the margin is too unsure.
FURTHEST_HORIZON = 20


class Judge(TableMethod):
    """The method behind `certify`."""

    def __init__(self, gaps: Gaps, goal: Goal, purpose: int, searches: Sequence[Search]) -> None:
        super().__init__(gaps, goal, purpose, searches)
        self._policy = self._record.latest
        self._from_above: Audit | None = None
        self._from_below: Audit | None = None
        self._scout_calls = 0

    def _next_round(self) -> Ints:
        model, epsilon = self._model(), self._goal.epsilon
        if self._game.noise_scale is not None:
            unseen = self._unseen(self._bound_by_cells(self._policy), model)
            self._record.note_lower_bound(self._searches[0].rule_out(self._cell_bounds(), model)[0])
            if self.verdict or len(unseen):
                return self._fill(NO_CELLS if self.verdict else unseen)
        planner = self._fresh_planner(self._policy, model)
        # A gap very near epsilon is closed in on from both sides instead.
        margin = 0.4 * RESOLUTION * epsilon
        ceiling, floor = max(epsilon, planner.gap + margin), min(epsilon, planner.gap - margin)
        above_open, below_open = self.gap_bound > ceiling, self._record.lower_bound < floor
        from_above = above_open and (planner.gap <= epsilon or not below_open)
        warmed_up = self._samples.planned > 4 * len(planner.gains)
        if self._scout_calls <= SCOUT_SHARE * self._samples.planned and not (
            from_above and warmed_up
        ):
            cells = self._scout(Play(self._policy, planner, None))
            self._scout_calls += len(cells)
            return cells
        if from_above:
            self._from_above = self._from_above or Audit(
                self._gaps,
                planner.stakes.forms.claim,
                self._policy,
                self._allowance.spend_on_audit(),
            )
            return self._go_on(self._from_above, ceiling, model)
        return self._go_on(self._refutation(planner, floor), -floor, model)

    def _refutation(self, planner: Planner, floor: float) -> Audit:
        """The audit of one deviation, kept for as long as it looks nearly the best."""
        if self._from_below is not None:
            claim = self._from_below.ledger.claim
            gain = -claim.rates(planner.model.means, self._policy.to_array()).sum()
            if gain > (planner.gap + floor) / 2:
                return self._from_below
        best = planner.stakes.forms.claim.against(planner.gains)
        self._from_below = Audit(self._gaps, best, self._policy, self._allowance.spend_on_audit())
        return self._from_below

    def _go_on(self, audit: Audit, target: float, model: Model) -> Ints:
        stakes = self._gaps.stakes(audit.ledger.claim, self._policy, model.means)
        planner = Planner(stakes, model, audit.ledger.outlook())
        design = planner.reach(target)
        self.calls_left = None if design is None else round(design.total)
        horizon = min(self._budget_left, FURTHEST_HORIZON * self._samples.planned)
        if design is None or design.total > horizon:
            design = planner.spend(horizon, target)
        return self._advance(audit, Play(self._policy, planner, design), design)
