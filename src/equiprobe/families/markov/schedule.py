"""When to explore, when to audit, and when to give an audit up."""

import math
from collections.abc import Callable

from equiprobe.engine.method import Goal, closing_targets
from equiprobe.families.markov.audit import Audit, Evidence, Stop
from equiprobe.families.markov.certificate.audit import bound_level
from equiprobe.families.markov.design import Design, Designer, Statement, model_value
from equiprobe.families.markov.policies import Candidate
from equiprobe.families.markov.statements import Case

# Each round of exploring solves the model again, so it is at least this many episodes, and this
# share of those so far.
SMALLEST_ROUND = 48
ROUND_GROWTH = 0.3
# While deviations lead to cells never tried, each find changes the policy, so rounds stay short.
LEAST_FRONTIER, FRONTIER_GROWTH = 1e-4, 0.2
# They need only cover a layer's cells, but grow at least this fast, to bound the planning time.
LEAST_GROWTH = 0.03
# An audit is looked at after these multiples of its forecast, each with its share of the delta.
LOOKS = ((0.8, 0.25), (1.0, 0.3), (1.25, 0.22), (1.6, 0.12), (2.1, 0.06), (3.0, 0.03), (4.5, 0.02))
# An audit starts once a further episode of exploring would save less than this many of its own,
# and its forecast is at most so many times the episodes so far.
WORTH = 1.5
FURTHEST_HORIZON = 8.0
# No audit is planned while an endless one would use more than this share of the room.
LARGEST_FLOOR = 0.85
# What a bound adds to the gap falls as this power of the episodes.
FALL = 0.75
# After an audit fails, later ones aim at this share of the room that it aimed at.
SETBACK = 0.7


class Schedule:
    """Plans each audit. A round of exploring is a small audit too, in case the run is cut short.

    Attributes:
        calls_left: A forecast of the episodes to a verdict.
    """

    def __init__(self, goal: Goal, refutes: bool) -> None:
        self.calls_left: int | None = None
        self._epsilon, self._spending, self._refutes = goal.epsilon, goal.spending, refutes
        self._planned, self._aim_share = 0, 1.0
        self._to_come: float | None = None

    def aim_at(self, epsilon: float) -> None:
        """Plan later audits for another gap."""
        self._epsilon, self._aim_share = epsilon, 1.0

    def next_audit(
        self, case: Case, bounds: tuple[float, float], least: int, most: int | None
    ) -> Audit:
        """The next audit, given the gap's bounds so far and the episodes left in the budget."""
        left = math.inf if most is None else most
        level = bound_level(self._spending.next_audit * LOOKS[1][1])
        statement, target = self._aim(case, *bounds)
        designer = Designer(statement, case.models, level)
        known = max(case.models[0].visits.sum(), self._planned)
        design = self._worthwhile(designer, statement, target, known)
        stride = min(max((self._to_come or 0) / 12, ROUND_GROWTH * known), known)
        if designer.frontier() > LEAST_FRONTIER:
            tried = max(int((model.visits > 0).sum()) for model in case.models)
            stride = min(FRONTIER_GROWTH * known, max(tried / 2, LEAST_GROWTH * known))
        size = int(min(max(SMALLEST_ROUND, least, stride), left))
        if design is not None and LOOKS[0][0] * design.episodes <= left:
            counts = [min(math.ceil(scale * design.episodes), left) for scale, _ in LOOKS]
            shares = [share for _, share in LOOKS]
        elif design is not None or left - size < self._planned:
            # The budget's second half gives a better bound than any round of exploring could.
            design, counts, shares = designer.spend(int(left)), [left], [1.0]
        else:
            return self._exploring(case, size)
        delta, stops = self._spending.spend_on_audit(), dict.fromkeys(counts, 0.0)
        for count, share in zip(counts, shares, strict=True):
            stops[count] += share * delta
        self._to_come = 0.0
        looks = [Stop(int(count), share) for count, share in stops.items()]
        return Audit(case, designer, design, looks, target)

    def forecast(self, audit: Audit, size: int) -> None:
        """Note that a round of this audit is being sent."""
        self._planned += size
        rest = audit.stops[min(1, len(audit.stops) - 1)].episodes - audit.planned
        self.calls_left = None if self._to_come is None else round(rest + self._to_come)

    def goes_on(
        self, audit: Audit, evidence: Evidence, case_of: Callable[[Candidate], Case]
    ) -> bool:
        """Whether an audit should go on to its next look."""
        if audit.target is None or evidence.bound <= audit.target:
            return False
        if audit.stops:
            case = case_of(audit.case.policy)
            truth = model_value(case.minus_gains() if audit.refutes else case.gap)
            shrink = (evidence.stop.episodes / audit.stops[-1].episodes) ** FALL
            if truth + shrink * (evidence.bound - truth) <= audit.target:
                return True
        self._aim_share *= SETBACK
        return False

    def _aim(self, case: Case, lower: float, upper: float) -> tuple[Statement, float]:
        """What to bound next, and the bound that is wanted."""
        epsilon = self._epsilon
        if not self._refutes:
            return case.gap, epsilon
        gap = model_value(case.gap)
        floor, ceiling = closing_targets(gap, epsilon)
        if (gap > epsilon and lower < floor) or upper <= ceiling:
            return case.minus_gains(), -floor
        return case.gap, ceiling

    def _worthwhile(
        self, designer: Designer, statement: Statement, target: float, known: float
    ) -> Design | None:
        """The audit that would reach the target, if exploring first would not pay."""
        floor, doubt = designer.floor()
        # A policy fitted to the model shares its errors, so that they cancel; a given one does not.
        floor += self._refutes * doubt
        value = min(model_value(statement), floor)
        self._to_come = None
        if not known or target <= value:
            return None
        target = value + self._aim_share * (target - value)
        share = (floor - value) / (target - value)
        if share > LARGEST_FLOOR:
            self._to_come = 3 * known * (2 * share) ** 2
            return None
        design = designer.attain(target, floor, 2 * known)
        # The floor falls as the root of the episodes explored, and an audit grows as the square of
        # one over the room that is left.
        saving = design.episodes * share / (1 - share) / known
        if saving <= WORTH and design.episodes <= FURTHEST_HORIZON * known:
            return design
        self._to_come = min(
            known * (growth - 1) + design.episodes * ((1 - share) / (1 - share / growth**0.5)) ** 2
            for growth in (1.3, 2, 3, 5, 10)
        )
        return None

    def _exploring(self, case: Case, size: int) -> Audit:
        delta = self._spending.spend_on_exploration()
        level = bound_level(self._spending.next_audit)
        design = Designer(case.gap, case.models, level).explore(size)
        bettor = Designer(case.gap, case.models, bound_level(delta))
        design = design._replace(stake=bettor.stake_for(design))
        return Audit(case, bettor, design, [Stop(size, delta)], None)
