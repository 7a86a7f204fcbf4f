"""When to scout, when to audit and when to give up, in linear and concave games."""

import math
from typing import Any

import numpy as np

from equiprobe.core.arrays import Ints
from equiprobe.core.concepts import Concept, PolicySpace
from equiprobe.engine.method import (
    CLOSING_MARGIN,
    LEARNING,
    PLANNING_STREAM,
    RESOLUTION,
    Goal,
    purpose_of,
)
from equiprobe.engine.unported import Restarts
from equiprobe.families.structured.audit import Audit, Prospect
from equiprobe.families.structured.base import Rounds
from equiprobe.families.structured.plan import Plan, Standing
from equiprobe.families.structured.structure import Model, Structure

# A smaller round is not worth a new fit, and a larger one takes much memory.
SMALLEST_ROUND, LARGEST_ROUND = 12, 1_000_000
NO_CALLS = np.zeros(0, dtype=np.intp)
# A round of scouting is this share of the calls so far, and this share of it explores.
SCOUT_GROWTH = 0.5
EXPLORING = 0.2
# While the forecast is over this many times the calls so far, rounds grow faster, to save time.
FAR_OFF, FAR_GROWTH = 60, 2.0
# Standard errors added to each gain when an audit is planned.
PESSIMISM = 0.8
# No audit starts that would take more than this many times the calls so far.
FURTHEST_HORIZON = 12
# A round of an audit is a share of its forecast, and at least a share of the calls so far.
AUDIT_STEP = 0.5
LEAST_AUDIT_GROWTH = 0.03
# An audit is compared with a fresh start once it has grown this much dearer than forecast. It is
# dropped if that is this much better (more so each time), or after too many comparisons.
PATIENCE = 1.4
EXCUSES = 4
# The budget goes to a last audit once it is down to this many times the calls so far.
LAST_CHANCE = 2.0
# The share of epsilon that a policy's own gap usually leaves to its audit, for early forecasts.
USUAL_MARGIN = 0.65
# One poor search may be bad luck, so a run gives up only after more than this many in a row.
HOPELESS_ROUNDS = 3
# The calls that only test the shape, as a share of each round.
SENTINEL_SHARE = 0.04


class StructuredMethod(Rounds):
    """Finds and certifies an equilibrium or, with a `policy`, bounds that one's gap."""

    def __init__(
        self, structure: Structure, concept: Concept, goal: Goal, policy: Any = None
    ) -> None:
        given, purpose = None, LEARNING
        if policy is not None:
            given = _, lottery = structure.read(policy)
            lottery.check_space(concept, structure.game)
            purpose = purpose_of(lottery.rows.tobytes() + lottery.chances.tobytes())
        super().__init__(structure, concept, goal, purpose, given)
        self._rng = goal.rng(purpose, PLANNING_STREAM)
        self._audit: Audit | None = None
        self._allowed, self._excuses = 0.0, EXCUSES
        self._patience = PATIENCE
        self._margin = goal.epsilon
        self._hopeless_rounds = 0
        self._restarts = Restarts(goal)

    def aim_at(self, epsilon: float) -> None:
        super().aim_at(epsilon)
        # The running audit was laid out for the old epsilon, so a fresh one gets a hearing.
        self._margin, self._allowed, self._hopeless_rounds = epsilon, 0.0, 0
        self._patience = 1.0
        self._restarts = Restarts(self._goal)

    def plan(self, least: int, most: int | None) -> Ints:
        self._least = max(least, SMALLEST_ROUND)
        self._left = math.inf if most is None else most
        decisions = NO_CALLS if self._finding else self._next_round()
        if self._finding and self.verdict is None:
            return self._follow_up(self._least, min(self._left, LARGEST_ROUND), self._rng)
        return decisions

    def _next_round(self) -> Ints:
        model = self._model()
        if model is None or self._known < self._structure.first_calls:
            size = int(min(max(self._structure.first_calls, self._least), self._left))
            return self._send(self._explore(size, first=True), None)
        size = self._restarts.exploration(self, self._known, self._left)
        if size and self._given is None:
            self._audit = self.calls_left = None
            self._latest, self._margin = self._structure.start(), self._goal.epsilon
            self._patience = PATIENCE
            return self._send(self._explore(min(size, LARGEST_ROUND), first=True), None)
        if self._audit is not None:
            return self._go_on(self._audit, model)
        return self._start(self._prospect(model))

    @property
    def _known(self) -> int:
        return self._planned + self._places.earlier_calls

    def _prospect(self, model: Model) -> Prospect:
        """The most promising policy, stated as finely as the model's doubt is worth."""
        structure, epsilon, policies = self._structure, self._goal.epsilon, [self._latest]
        if self._given is None:
            policies = structure.search(model, self._latest, epsilon)
        prospects = [
            Prospect(self._game.declared, policy, slots, model, self._places)
            for policy in policies
            for slots in [structure.slots(policy, model, self._margin)]
        ]
        best = min(prospects, key=self._promise) if len(prospects) > 1 else prospects[0]
        self._latest = best.policy
        self._margin = max(abs(epsilon - best.real_gap), best.doubt / 2, CLOSING_MARGIN * epsilon)
        # A refutation comes after a first bound from above, which names the deviations.
        if self._given and self._record.history and best.real_gap > (1 + RESOLUTION) * epsilon:
            slots = best.reversed_slots()
            return Prospect(best.game, best.policy, slots, model, self._places, refuting=True)
        return best

    def _promise(self, prospect: Prospect) -> tuple[float, float]:
        """Ranks policies by the calls that they would take were the model nearly right."""
        target = max(self._goal.epsilon, 1.5 * self._margin)
        return self._fresh_cost(prospect, target), prospect.gap

    def _fresh_cost(self, prospect: Prospect, target: float) -> float:
        return prospect.plan(self._fresh(prospect), target, PESSIMISM).cost(target)

    def _fresh(self, prospect: Prospect) -> Standing:
        """Where an audit would start."""
        return Audit(prospect, self._goal.spending.next_audit).outlook()

    def _target(self, prospect: Prospect) -> float:
        """Epsilon; or, for a given policy near or above it, a bound that a verdict comes with."""
        epsilon = self._goal.epsilon
        if self._given is None:
            return epsilon
        if prospect.refuting:
            return float(sum(slot.slack[0] for slot in prospect.slots)) - epsilon
        # A lower bound costs more than an upper one of the same width.
        width = max((prospect.real_gap - epsilon) / 2, 0.25 * RESOLUTION * epsilon)
        return max(epsilon, prospect.gap + width)

    def _start(self, prospect: Prospect) -> Ints:
        """Audit the policy, unless another round of scouting would save more than it costs."""
        if prospect.least_round > self._left or self._is_hopeless(prospect):
            return NO_CALLS
        target, standing = self._target(prospect), self._fresh(prospect)
        plan = prospect.plan(standing, target, PESSIMISM)
        cost, step = plan.cost(target), SCOUT_GROWTH * self._known
        self._forecast(prospect, cost)
        ripe = cost <= FURTHEST_HORIZON * self._known
        if ripe and cost > step:
            wiser = prospect.plan(standing, target, PESSIMISM / math.sqrt(1 + SCOUT_GROWTH))
            ripe = cost <= step + wiser.cost(target)
        if ripe or self._left <= LAST_CHANCE * self._planned:
            self._audit = Audit(prospect, self._goal.spending.spend_on_audit())
            self._allowed, self._excuses = PATIENCE * max(cost, prospect.least_round), EXCUSES
            return self._advance(self._audit, prospect, plan, cost)
        if (self.calls_left or 0) > FAR_OFF * self._known:
            step = max(step, min(FAR_GROWTH * self._known, self._left / 4))
        scout = Audit(prospect, self._goal.spending.spend_on_exploration())
        size = self._size((1 - EXPLORING) * step, prospect)
        decisions = self._bet(scout, prospect, plan, size, size)
        exploring = int(min(EXPLORING * step, size, self._left - len(decisions)))
        return self._send(np.append(decisions, self._explore(exploring)), scout)

    def _go_on(self, audit: Audit, model: Model) -> Ints:
        """The audit's next round, or the first round of something better."""
        game, slots = self._game.declared, audit.account.slots
        prospect = Prospect(game, audit.policy, slots, model, self._places, audit.refuting)
        if prospect.least_round > self._left:
            return NO_CALLS
        target = self._target(prospect)
        plan = prospect.plan(audit.outlook(), target, PESSIMISM / 2)
        cost = plan.cost(target)
        if cost < 2 and target > self._goal.epsilon and not audit.refuting:
            cost = audit.calls  # The target is met, but the lower bound needs more.
        if audit.calls + cost > self._allowed and self._left > audit.calls:
            rival = self._prospect(model)
            fresh = self._fresh_cost(rival, self._target(rival))
            if cost >= self._patience * fresh or self._excuses == 0:
                self._audit, self._patience = None, self._patience * PATIENCE
                return self._start(rival)
            self._allowed, self._excuses = PATIENCE * (audit.calls + cost), self._excuses - 1
        self._forecast(prospect, cost)
        return self._advance(audit, prospect, plan, cost)

    def _forecast(self, prospect: Prospect, cost: float) -> None:
        """A plan's cost or, if that is less, of scouting until little is in doubt and auditing."""
        if cost > FURTHEST_HORIZON * self._known:
            epsilon = self._goal.epsilon
            reach = prospect.gap + USUAL_MARGIN * epsilon
            audit = prospect.plan(self._fresh(prospect), reach, 0).cost(reach)
            cost = min(cost, audit + self._known * (prospect.doubt / (USUAL_MARGIN * epsilon)) ** 2)
        self.calls_left = None if math.isinf(cost) else round(cost)

    def _advance(self, audit: Audit, prospect: Prospect, plan: Plan, cost: float) -> Ints:
        """An audit's next round: small near its end, so as not to overshoot."""
        size = max(min(AUDIT_STEP * cost, self._known), LEAST_AUDIT_GROWTH * self._planned)
        size = self._size(size, prospect)
        horizon = min(max(cost, size, audit.calls / 4), self._left)
        if math.isinf(horizon):  # The target looks out of reach, and there is no budget.
            horizon = FURTHEST_HORIZON * self._known
        return self._send(self._bet(audit, prospect, plan, size, horizon), audit)

    def _bet(self, audit: Audit, prospect: Prospect, plan: Plan, size: int, horizon: float) -> Ints:
        """Place `size` calls, as boldly as suits an audit that ends after `horizon` more."""
        bet = audit.bet(prospect, plan.stake(horizon), size, self._rng)
        called, index = np.unique(bet.positions, return_inverse=True)
        profiles = np.vstack([slot.profiles for slot in prospect.slots])
        decisions: Ints = self._places.number(profiles[called])[index]
        sentinels = self._places.number(self._structure.sentinels)
        count = int(min(SENTINEL_SHARE * size, self._left - size)) * bool(len(sentinels))
        return np.append(decisions, np.resize(sentinels, count))

    def _size(self, wanted: float, prospect: Prospect) -> int:
        size = max(min(wanted, LARGEST_ROUND), self._least, prospect.least_round)
        return int(min(size, self._left))

    def _explore(self, size: int, first: bool = False) -> Ints:
        rows = self._structure.explore(size, None if first else self._latest, self._rng)
        return self._places.number(rows)

    def _is_hopeless(self, prospect: Prospect) -> bool:
        """Whether a model that is sure of itself has, time and again, no policy to certify."""
        epsilon, gap = self._goal.epsilon, prospect.gap
        if self._given is None:
            stuck = gap > 0.9 * epsilon and prospect.doubt < RESOLUTION * gap
        else:
            loose = gap - prospect.real_gap > RESOLUTION * epsilon + 10 * prospect.doubt
            stuck = loose and prospect.real_gap < epsilon < gap
        self._hopeless_rounds = self._hopeless_rounds + 1 if stuck else 0
        if self._hopeless_rounds > HOPELESS_ROUNDS:
            hint = ' or "cce"' * (self._given is None and self._concept.space != PolicySpace.JOINT)
            self._dead_end = (
                f"More calls would not bring the bound below about {gap:.3g} for any policy "
                f"that was tried; try a larger epsilon{hint}."
            )
        return self._dead_end is not None
