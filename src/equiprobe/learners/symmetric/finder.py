"""Scouts for a symmetric equilibrium, then audits it, steering it as the samples come in."""

import math
from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.certificates.symmetric.forms import Pool
from equiprobe.certificates.symmetric.ledger import RoleLedger, least_draws
from equiprobe.games.symmetric import SampledSymmetricGame
from equiprobe.learners.method import Goal
from equiprobe.learners.symmetric.base import PATIENCE, SymmetricMethod, cost
from equiprobe.learners.symmetric.design import Design, Planner
from equiprobe.learners.symmetric.model import overlap
from equiprobe.solvers.symmetric import symmetric_equilibrium

# The first round sees each strategy about this many times, at mixtures all over the simplex.
SURVEY_CALLS = 8
SURVEY_SPREAD = 1.0
# Strategies that seem this many standard errors apart, or less, share the probability.
BLUR = 1.0
# An audit starts once its forecast is within this many times the calls so far.
START_HORIZON = 8
# The parts of the way to the model's equilibrium that a steered audit weighs up.
MOVES = (0.25, 0.6, 1.0)
MAX_MOVE_ENTRIES = 2e8
STEER = 0.15
CROWDINGS = (3.0, 0.7)
NEAR = 0.6
SETTLED = 0.6
RISK = 1.0


class Course(NamedTuple):
    """A point to go on with, and the design that would certify it."""

    planner: Planner
    design: Design | None


class SymmetricFinder(SymmetricMethod):
    """The method behind `learn`."""

    def __init__(self, game: SampledSymmetricGame, concept: str, goal: Goal, purpose: int) -> None:
        uniform = game.roles.normalised(np.ones(len(game.roles.owner)))
        super().__init__(game, concept, goal, purpose, uniform)
        self._audit: RoleLedger | None = None
        self._aim = self._uniform = uniform

    def _next_round(self) -> Ints:
        if not self._samples.known:
            return self._survey()
        self._aim = self._equilibrium(self._aim, self._blur())
        points = [self._aim, self._point]
        start = self._uniform
        for crowding in CROWDINGS:
            start = self._equilibrium(
                start, crowding * self._target * np.bincount(self._roles.owner)
            )
            points.append(start)
        share = self._goal.allowance.next_audit
        courses = [
            self._course(RoleLedger(self._claim, at, share), at, self._pilot(at)) for at in points
        ]
        fresh = min(courses, key=self._risk)
        if self._audit is not None and self._audit not in self._ended:
            going = self._best_course(self._audit)
            if self._is_kept(going, fresh):
                self._point = going.planner.point
                return self._advance(self._audit, *going)
        settled = overlap(self._roles, self._point, fresh.planner.point) > SETTLED
        self._audit, self._point = None, fresh.planner.point
        if self._point is not points[1]:
            self._aim = self._point
        pilot, horizon = self._pilot(self._point), START_HORIZON * self._samples.known
        if self._budget_left > horizon and not (settled and self._risk(fresh)[0] <= horizon):
            self._forecast(fresh.design)
            return self._scout(pilot)
        delta = self._goal.allowance.spend_on_audit()
        self._audit = RoleLedger(self._claim, self._point, delta, self._prior(fresh.planner))
        return self._advance(self._audit, *self._course(self._audit, self._point, pilot))

    def _risk(self, course: Course) -> tuple[float, float]:
        planner = course.planner
        return cost(course.design) * (1 + RISK * planner.doubts.max() / self._target), planner.gap

    def _is_kept(self, going: Course, fresh: Course) -> bool:
        if min(cost(going.design), cost(fresh.design)) <= self._budget_left:
            return self._risk(going)[0] <= PATIENCE * self._risk(fresh)[0]
        return going.planner.gap <= fresh.planner.gap + 2 * going.planner.doubt + self._target

    def _survey(self) -> Ints:
        roles = self._roles
        strategies = np.bincount(roles.owner)
        size = math.ceil(SURVEY_CALLS * max((strategies / roles.sizes).max(), 1))
        size = int(min(max(size, self._least), self._budget_left))
        counts = [
            self._rng.multinomial(players, self._rng.dirichlet([SURVEY_SPREAD] * count, size))
            for players, count in zip(roles.sizes, strategies, strict=True)
        ]
        return self._samples.send(np.hstack(counts))

    def _blur(self) -> Floats:
        roles = self._roles
        doubts = roles.sums(self._model.doubts(self._point)) / np.bincount(roles.owner)
        return BLUR * doubts / roles.sums(self._aim**2)

    def _equilibrium(self, start: Floats, by_role: Floats) -> Floats:
        """The model's equilibrium, spread over the strategies that it cannot yet tell apart."""
        roles, model = self._roles, self._model
        crowding = by_role[roles.owner]

        def linearise(point: Floats) -> tuple[Floats, Floats]:
            payoffs, slopes = model.linearise(point)
            return payoffs - crowding * point, slopes - np.diag(crowding)

        found = symmetric_equilibrium(roles, linearise, start, rounds=2)
        return start if found is None else found

    def _prior(self, planner: Planner) -> Floats | None:
        """Weights on the choices if an audit from this point should be steered."""
        claim = self._claim
        if planner.doubt < STEER * self._target:
            return None
        behind = claim.maxima(planner.gains)[claim.block] - planner.gains
        return 1 / (1 + (np.maximum(behind - planner.doubts, 0) / self._target) ** 2)

    def _course(self, ledger: RoleLedger, point: Floats, pilot: Pool, size: float = 0) -> Course:
        planner = self._planner(ledger, point, pilot)
        return Course(planner, planner.reach(self._target, size))

    def _best_course(self, ledger: RoleLedger) -> Course:
        """Stay, or move towards the model's equilibrium if that saves more calls than it costs."""
        standing = ledger.outlook()
        here, goal = standing.point, self._aim
        draws = least_draws(self._roles, self._claim, standing.weights, moves=True)
        if not ledger.steered or draws * len(standing.weights) > MAX_MOVE_ENTRIES:
            return self._course(ledger, here, self._pilot(here))
        while overlap(self._roles, here, goal) < NEAR:
            goal = (here + goal) / 2
        pilot = self._pilot(here, goal)
        courses = [self._course(ledger, here, pilot)]
        size = self._audit_round(cost(courses[0].design))
        for part in MOVES:
            point = self._roles.normalised((1 - part) * here + part * goal)
            courses.append(self._course(ledger, point, pilot, size))
        return min(courses, key=lambda course: (cost(course.design), course.planner.gap))
