"""Bounds a symmetric policy's gap from both sides, until it is known to meet or miss epsilon."""

from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.results import Status
from equiprobe.engine.method import Goal, closing_targets, verdict_of
from equiprobe.families.symmetric.base import FURTHEST_HORIZON, SymmetricMethod, cost
from equiprobe.families.symmetric.certificate.claims import RoleClaim
from equiprobe.families.symmetric.certificate.forms import Pool
from equiprobe.families.symmetric.certificate.ledger import RoleLedger
from equiprobe.families.symmetric.design import Planner
from equiprobe.families.symmetric.game import SampledSymmetricGame

# While the policy looks exploitable, this share of the calls still looks for better deviations.
SEARCH_SHARE = 0.3
# A refutation is tried once the gap stands this many standard errors above epsilon.
ERRORS = 1.0


class SymmetricJudge(SymmetricMethod):
    """The method behind `certify`."""

    def __init__(
        self, game: SampledSymmetricGame, concept: str, goal: Goal, purpose: int, point: Floats
    ) -> None:
        super().__init__(game, concept, goal, purpose, point)
        self._above: RoleLedger | None = None
        self._below: RoleLedger | None = None
        self._refuting_calls = 0

    @property
    def verdict(self) -> Status | None:
        return verdict_of(self._best.lower, self._best.upper, self._goal.epsilon)

    def _next_round(self) -> Ints:
        pilot, spending, known = (
            self._pilot(self._point),
            self._goal.spending,
            self._samples.known,
        )
        if self._above in self._ended:
            self._above = None
        ledger = self._above or RoleLedger(self._claim, self._point, spending.next_audit)
        above = self._planner(ledger, self._point, pilot)
        floor, ceiling = closing_targets(above.gap, self._target)
        exploitable = above.gap - ERRORS * above.doubt > self._target
        if exploitable or self.gap_bound <= ceiling * self._stakes:
            if self._refuting_calls <= (1 - SEARCH_SHARE) * self._samples.planned:
                return self._refute(above, floor, pilot)
            if self._above is None:
                return self._scout(pilot)
        design = above.reach(ceiling)
        if self._above is None:
            if min(cost(design), self._budget_left) > FURTHEST_HORIZON * known:
                self._forecast(design)
                return self._scout(pilot)
            self._above = RoleLedger(self._claim, self._point, spending.spend_on_audit())
        return self._advance(self._above, above, design)

    def _refute(self, above: Planner, floor: float, pilot: Pool) -> Ints:
        """Audit one deviation from below, and keep to it while it looks nearly the best."""
        planner = None
        if self._below is not None and self._below not in self._ended:
            planner = self._planner(self._below, self._point, pilot)
        if self._below is None or planner is None or -planner.gap < (above.gap + floor) / 2:
            gains = self._roles.gains(self._point, self._model.payoffs(self._point))
            claim = RoleClaim.against(self._game, gains)
            self._below = RoleLedger(claim, self._point, self._goal.spending.spend_on_audit())
            planner = self._planner(self._below, self._point, pilot)
        decisions = self._advance(self._below, planner, planner.reach(-floor))
        self._refuting_calls += len(decisions)
        return decisions
