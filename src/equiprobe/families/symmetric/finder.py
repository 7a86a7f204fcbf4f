"""Scouts for a symmetric equilibrium, then audits it, steering it as the samples come in."""

import math
from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Floats, Ints
from equiprobe.engine.method import Goal
from equiprobe.engine.unported import Restarts
from equiprobe.families.symmetric import search
from equiprobe.families.symmetric.base import LARGEST_ROUND, SymmetricMethod, cost
from equiprobe.families.symmetric.certificate.forms import Pool
from equiprobe.families.symmetric.certificate.ledger import RoleLedger, largest_weight
from equiprobe.families.symmetric.design import Design, Planner
from equiprobe.families.symmetric.game import SampledSymmetricGame
from equiprobe.families.symmetric.model import overlap

# The first round sees each strategy about this many times, at mixtures all over the simplex.
SURVEY_CALLS = 8
# Doubt in the gap of this share of the target is taken to halve the margin.
RISK = 0.7
# Another point must look this much better to replace the one being scouted,
LOYALTY = 1.25
# and this much better to end an audit.
PATIENCE = 2.0
# An audit starts once its forecast is within this many times the calls so far.
START_HORIZON = 12
# Points whose profiles overlap this much are near: an audit may start at or move to the other.
NEAR = 0.6
# An audit is steered if doubt is this share of the target, and a small move can offset it.
STEERING_DOUBT = 0.15
STEERING_CONTROL = 1.5
# The parts of the way to its aim that a steered audit weighs up.
MOVES = (0.3, 1.0)
# A move whose pool would have more entries than this takes too long to be worth it.
MAX_MOVE_ENTRIES = 3e7


class Course(NamedTuple):
    """A point to go on with, and the design that would certify it."""

    planner: Planner
    design: Design | None


class SymmetricFinder(SymmetricMethod):
    """The method behind `learn`."""

    def __init__(self, game: SampledSymmetricGame, concept: str, goal: Goal, purpose: int) -> None:
        super().__init__(game, concept, goal, purpose, game.roles.uniform)
        self._audit: RoleLedger | None = None
        self._aim = self._point
        self._restarts = Restarts(goal)

    def aim_at(self, epsilon: float) -> None:
        super().aim_at(epsilon)
        self._restarts = Restarts(self._goal)

    def _next_round(self) -> Ints:
        roles, known = self._roles, self._samples.known
        if not known:
            return self._survey(SURVEY_CALLS * max((roles.lengths / roles.sizes).max(), 1))
        if size := self._restarts.exploration(self, known, self._budget_left):
            self._audit = self.calls_left = None
            self._point = self._aim = roles.uniform
            return self._survey(min(size, LARGEST_ROUND))
        going = None
        if self._audit is not None and self._audit not in self._ended:
            going = self._steer(self._audit)
            # A running audit that is far along needs no rival.
            if cost(going.design) <= min(self._samples.known / 2, self._budget_left):
                return self._follow(self._audit, going)
        fresh = self._fresh_course()
        if self._audit is not None and going is not None and self._is_kept(going, fresh):
            return self._follow(self._audit, going)
        settled = overlap(self._roles, self._point, fresh.planner.point) > NEAR
        self._audit, self._point = None, fresh.planner.point
        horizon = START_HORIZON * self._samples.known
        if self._budget_left > horizon / 2 and not (settled and self._risk(fresh) <= horizon):
            self._forecast(fresh.design)
            return self._scout(self._pilot(self._point))
        delta = self._goal.spending.spend_on_audit()
        self._audit = RoleLedger(self._claim, self._point, delta, self._prior(fresh.planner))
        return self._follow(self._audit, self._course(self._audit, self._point))

    def _survey(self, calls: float) -> Ints:
        roles, size = self._roles, int(min(max(math.ceil(calls), self._least), self._budget_left))
        counts = [
            self._rng.multinomial(players, self._rng.dirichlet(np.ones(length), size))
            for players, length in zip(roles.sizes, roles.lengths, strict=True)
        ]
        return self._samples.send(np.hstack(counts))

    def _follow(self, audit: RoleLedger, course: Course) -> Ints:
        self._point = course.planner.point
        return self._advance(audit, *course)

    def _course(
        self, ledger: RoleLedger, point: Floats, pilot: Pool | None = None, size: float = 0.0
    ) -> Course:
        planner = self._planner(ledger, point, pilot or self._pilot(point))
        return Course(planner, planner.reach(self._target, size))

    def _fresh_course(self) -> Course:
        """The point that looks cheapest to certify from the start."""
        self._aim = search.equilibrium(self._model, self._aim)
        points = [self._point, self._aim, *search.spread_points(self._model, self._target)]
        share = self._goal.spending.next_audit
        kept, *others = (self._course(RoleLedger(self._claim, at, share), at) for at in points)
        rival = min(others, key=lambda course: (self._risk(course), course.planner.gap))
        return kept if self._risk(kept) < LOYALTY * self._risk(rival) < math.inf else rival

    def _risk(self, course: Course) -> float:
        """A forecast of the calls, raised for the chance that the model is wrong."""
        return cost(course.design) * (1 + course.planner.doubt / self._target / RISK) ** 2

    def _is_kept(self, going: Course, fresh: Course) -> bool:
        # A steered audit costs more, so the rival is priced as it would really start.
        point, prior = fresh.planner.point, self._prior(fresh.planner)
        if prior is not None:
            rival = RoleLedger(self._claim, point, self._goal.spending.next_audit, prior)
            fresh = self._course(rival, point)
        if min(cost(going.design), cost(fresh.design)) < self._budget_left:
            return self._risk(going) <= PATIENCE * self._risk(fresh)
        # Neither will reach the target, so only a clearly lower gap is worth starting again.
        return going.planner.gap <= fresh.planner.gap + 2 * going.planner.doubt + self._target

    def _prior(self, planner: Planner) -> Floats | None:
        """Weights on the choices, if an audit from this point should be steered."""
        control = search.control(self._model, planner.point)
        if not STEERING_DOUBT * self._target < planner.doubt < control / STEERING_CONTROL:
            return None
        behind = self._claim.maxima(planner.gains)[self._claim.block] - planner.gains
        prior: Floats = 1 / (1 + (np.maximum(behind - planner.doubts, 0) / self._target) ** 2)
        return prior

    def _steer(self, audit: RoleLedger) -> Course:
        """Stay, or move so as to even out the choices' bounds if that saves more than it costs."""
        stay, weights = self._course(audit, self._point), audit.outlook().weights
        movable = largest_weight(self._claim, MAX_MOVE_ENTRIES / len(weights), moves=True)
        if not audit.steered or not 0 < weights[self._claim.choices].max() <= movable:
            return stay
        aim = search.equilibrium(self._model, self._point, search.luck_offsets(*stay))
        while overlap(self._roles, self._point, aim) < NEAR:
            aim = (self._point + aim) / 2
        pilot, size = self._pilot(self._point, aim), self._audit_round(cost(stay.design))
        points = [self._roles.normalised((1 - part) * self._point + part * aim) for part in MOVES]
        courses = [self._course(audit, point, pilot, size) for point in [self._point, *points]]
        return min(courses, key=lambda course: (cost(course.design), course.planner.gap))
