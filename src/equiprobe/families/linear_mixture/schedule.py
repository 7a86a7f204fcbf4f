"""When to go on exploring, and when to freeze a policy and audit it."""

import math
from dataclasses import dataclass, field

from equiprobe.engine.method import PLANNING_STREAM, Goal
from equiprobe.families.linear_mixture.case import Case
from equiprobe.families.linear_mixture.certificate.audit import Ledger, audit_level
from equiprobe.families.linear_mixture.certificate.signals import Weights
from equiprobe.families.linear_mixture.design import Design
from equiprobe.families.markov.episodes import Episode, EpisodePlan
from equiprobe.families.markov.episodic import STEPS_A_ROUND

# Exploring goes on in rounds that multiply the episodes by this.
GROWTH = 1.4
# An audit's first round and its later ones, as shares of its forecast.
FIRST_LOOK, LATER_LOOKS = 0.5, 0.12
# An audit is dropped once it would take this many times its forecast.
PATIENCE = 2.5
# Forecasts of more than this many times the episodes so far are not acted on.
FORESIGHT = 20


@dataclass
class Audit:
    """An attempt to certify a frozen policy or, if it `refutes`, to show that it misses epsilon."""

    case: Case
    refutes: bool
    plan: EpisodePlan
    ledger: Ledger
    size: int
    # The episodes that reaching epsilon would take, which may be more than the budget allows.
    forecast: int | None
    planned: int = 0

    def is_hopeless(self, goal: float, bound: float, floor: float) -> bool:
        """Whether a bound that is heading for this floor would be too slow to meet the goal."""
        done = self.ledger.episodes
        return done >= self.size and done * (bound - floor) >= PATIENCE * self.size * (goal - floor)


@dataclass
class Round:
    """Episodes that were planned together. They count only when all of them are in."""

    weights: list[Weights]
    size: int
    audit: Audit | None
    episodes: list[Episode] = field(default_factory=list)


class Schedule:
    """Chooses each round.

    Attributes:
        epsilon: The gap sought, which may change during a run.
        audit: The audit under way, if any.
        calls_left: A forecast of the episodes needed, from the start of the last round.
    """

    def __init__(self, goal: Goal, purpose: int, refutes: bool) -> None:
        self._goal, self._purpose, self._refutes = goal, purpose, refutes
        self.epsilon = goal.epsilon
        self.audit: Audit | None = None
        self.calls_left: int | None = None
        self._planned = 0

    def next_round(
        self, case: Case, weights: list[Weights], seen: int, least: int, most: int | None
    ) -> tuple[EpisodePlan, Round]:
        """The next round and how to play it, for a case whose model rests on `seen` episodes."""
        # A round must be large enough to see every direction.
        least = max(least, 20 + 4 * max(each.features.dimension for each in weights))
        if self.audit is None:
            plan = self._decide(case, weights, seen, least, most)
            size = max(least, math.ceil((GROWTH - 1) * seen))
        if (audit := self.audit) is not None:
            share = LATER_LOOKS if audit.planned else FIRST_LOOK
            plan, size = audit.plan, max(least, math.ceil(share * audit.size))
            if audit.forecast is not None:
                self.calls_left = max(audit.forecast - audit.planned, size)
        size = min(size, most or size, max(least, STEPS_A_ROUND // len(weights)))
        self._planned += size
        if audit is not None:
            audit.planned += size
        return plan, Round(weights, size, audit)

    def _decide(
        self, case: Case, weights: list[Weights], seen: int, least: int, most: int | None
    ) -> EpisodePlan:
        """Start an audit if more exploring would not pay for itself. Returns how to play."""
        goal, epsilon = self._goal, self.epsilon
        refutes = self._refutes and case.gap.guess > epsilon and bool(case.minus_gap.returns)
        design = Design(case, case.minus_gap if refutes else case.gap, weights, seen)
        if not seen:
            return design.plan
        level = audit_level(goal.spending.next_audit)
        rng = goal.rng(self._purpose, PLANNING_STREAM, self._planned)
        growths = [GROWTH**rounds for rounds in range(40)]
        sizes = design.audit_sizes(-epsilon if refutes else epsilon, level, growths, rng)
        costs = [(growth - 1) * seen + size for growth, size in zip(growths, sizes, strict=True)]
        self.calls_left = math.ceil(min(costs)) if math.isfinite(min(costs)) else None
        ripe = costs[0] == min(costs) and sizes[0] <= FORESIGHT * seen
        # What is left of a budget that is running out gives the best bound in an audit.
        if ripe or (most is not None and most <= 2 * seen):
            size = max(least, math.ceil(min(sizes[0], most or math.inf)))
            stakes = design.stakes(size, level)
            ledger = Ledger(design.statement, stakes, goal.spending.spend_on_audit())
            self.audit = Audit(case, refutes, design.plan, ledger, size, self.calls_left)
        return design.plan
