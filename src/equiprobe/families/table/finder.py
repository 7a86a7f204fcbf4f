"""Finds a policy and certifies it: scout until one looks worth an audit, then audit it."""

import copy
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Floats, Ints
from equiprobe.engine.method import RESOLUTION, Goal
from equiprobe.engine.restarts import Restarts
from equiprobe.families.table.audit import Audit, Play, option_prior
from equiprobe.families.table.base import NO_CELLS, PATIENCE, SMALLEST_ROUND, TableMethod
from equiprobe.families.table.certificate.ledger import Ledger
from equiprobe.families.table.claims import Gaps
from equiprobe.families.table.design import Design, Planner
from equiprobe.families.table.model import Model
from equiprobe.families.table.search import Search
from equiprobe.families.table.searches import searches_for

# While the model has no equilibrium, up to this share of the calls goes to ruling one out.
SWEEP_SHARE = 0.75
# An audit starts once its forecast is at most this many times the calls so far. A steered one
# goes on learning, so it can start much sooner.
FROZEN_WORTH = 1.5
STEERED_WORTH = 20.0
# Those forecasts add this many standard errors to every gain.
FROZEN_PESSIMISM = 1.0
STEERED_PESSIMISM = 0.25
# Steering spreads a correction over at least this share of the audit's weight so far.
STEERING_HORIZON = 0.3
# All the searches are compared each time the calls have grown by this factor.
COMPARISON_GROWTH = 1.3
# Likewise, the forecast of a long run is made afresh.
FORECAST_GROWTH = 1.5
# Only the first search is sure to reach an equilibrium, and it may look poor for want of samples.
# So it gets a turn once another has won this many comparisons with no audit in sight.
MOST_STALLS = 2
# A round of search has this share of the lowest recent forecast, or doubles the calls. Where no
# equilibrium is cheaper than another there is little to search for, and rounds are larger.
TRIFLE = 0.002
OPPOSED_TRIFLE = 0.015
# A low forecast is forgotten by this factor a round.
OUTLAY_GROWTH = 1.2


class Candidate(NamedTuple):
    """A search's policy, planned for an audit that is frozen or, with a prior, steered."""

    search: Search
    play: Play
    prior: Floats | None


class Finder(TableMethod):
    """The method behind `learn`."""

    def __init__(self, gaps: Gaps, goal: Goal, purpose: int, searches: Sequence[Search]) -> None:
        super().__init__(gaps, goal, purpose, searches)
        self._restarts = Restarts(goal)
        self._begin_attempt()

    def _begin_attempt(self) -> None:
        self._audit: Audit | None = None
        self._leader = self._searches[0]
        self._compare_at = self._review_at = self._estimate_at = 0.0
        self._estimate = self._outlay = math.inf
        self._sweep_calls = self._stalls = 0

    @property
    def _target(self) -> float:
        """The bound that would end the run: above epsilon, once no policy can be much below it."""
        epsilon = self._goal.epsilon
        return max(epsilon, self._record.lower_bound + RESOLUTION * epsilon)

    def aim_at(self, epsilon: float) -> None:
        super().aim_at(epsilon)
        self._review_at = self._estimate_at = 0.0
        self._restarts, self._record.dead_end = Restarts(self._goal), None

    def _next_round(self) -> Ints:
        model, known = self._model(), self._samples.experience
        if size := self._restarts.exploration(self, known, self._budget_left):
            return self._restart(model, size)
        if self._audit is None:
            return self._search_round(self._best_candidate(model))
        audit, play = self._audit, self._next_play(self._audit, model)
        design = self._affordable(play)
        if design is None or audit.calls + play.cost > self._review_at:
            self._review_at = PATIENCE * (audit.calls + min(play.cost, self._budget_left))
            steering, candidate = self._leader, self._best_candidate(model, compare=True)
            if design is None or _far_better(self._affordable(candidate.play), design):
                self._audit = None
                return self._search_round(candidate)
            self._leader = steering
        self._forecast(play)
        return self._advance(audit, play, design)

    def _restart(self, model: Model, size: int) -> Ints:
        """Search afresh after a round that samples every cell alike, unless a limit is at fault."""
        if self._searches[0].is_confined:
            planner = self._fresh_planner(self._searches[0].propose(model), model)
            if planner.gap > max(self._target, planner.gap_doubt / RESOLUTION):
                self._record.dead_end = (
                    "In a table this large only mixtures of some of the actions are tried, and "
                    f'those have gaps of about {planner.gap:.3g}; try a larger epsilon or "cce".'
                )
                return NO_CELLS
        self._searches, self.calls_left = searches_for(self._gaps, self._goal.epsilon), None
        self._begin_attempt()
        cells = self._rng.permutation(self._game.actions.cell_count)
        return self._samples.send(np.resize(cells, min(size, self._most)))

    def _forecast(self, play: Play) -> None:
        """The play's cost or, if that is less, the cost of auditing the model's own equilibrium.

        Early plays are priced for errors in the model, which the calls to come will remove.
        """
        planned, cost = self._samples.planned, play.cost
        if cost > planned:
            if planned >= self._estimate_at:
                design = self._unworried(play).reach(self._target)
                self._estimate = math.inf if design is None else design.total
                self._estimate_at = FORECAST_GROWTH * (planned + SMALLEST_ROUND)
            cost = min(cost, self._estimate)
        self.calls_left = None if math.isinf(cost) else round(cost)

    def _unworried(self, play: Play) -> Planner:
        """A planner for a frozen audit of the model's own equilibrium, which trusts the model."""
        model, first = play.planner.model, self._searches[0]
        if self._audit is None and self._leader is first:
            claim = play.planner.stakes.forms.claim
            return play.planner.at(Ledger(claim, self._allowance.next_audit).outlook())
        return self._fresh_planner(copy.copy(first).propose(model), model)

    def _search_round(self, candidate: Candidate) -> Ints:
        play, planned = candidate.play, self._samples.planned
        model = play.planner.model
        self._record.latest = play.policy
        self._forecast(play)
        if self._game.noise_scale is not None:
            unseen = self._unseen(self._bound_by_cells(play.policy, self._cell_bounds()), model)
            if self.verdict or len(unseen):
                return self._fill(NO_CELLS if self.verdict else unseen)
        design = self._affordable(play)
        worth = FROZEN_WORTH if candidate.prior is None else STEERED_WORTH
        if design is not None and design.total <= worth * self._samples.experience:
            claim, delta = play.planner.stakes.forms.claim, self._allowance.spend_on_audit()
            self._audit = Audit(self._gaps, claim, play.policy, delta, candidate.prior)
            self._review_at = PATIENCE * design.total
            return self._advance(self._audit, play, design)
        hopeless = play.planner.gap > max(
            (1 - RESOLUTION) * self._goal.epsilon, play.planner.doubts.max()
        )
        owed = (SWEEP_SHARE * planned - self._sweep_calls) / (1 - SWEEP_SHARE)
        if hopeless and self._searches[0].may_fail and owed > planned:
            return self._sweep(model, int(owed))
        return self._scout(play, self._trifle())

    def _trifle(self) -> float:
        """A number of calls too small to matter, so that it is not worth two rounds."""
        forecast = math.inf if self.calls_left is None else self.calls_left
        self._outlay = min(OUTLAY_GROWTH * self._outlay, forecast, self._budget_left)
        share = OPPOSED_TRIFLE if self._game.opposed else TRIFLE
        return min(share * self._outlay, self._samples.planned)

    def _best_candidate(self, model: Model, compare: bool = False) -> Candidate:
        """The leading search's proposal or, now and then, the cheapest of all the searches'."""
        planned = self._samples.planned
        if not compare and planned < self._compare_at:
            return self._appraise(self._leader, model)
        self._compare_at = COMPARISON_GROWTH * planned
        candidates = [self._appraise(search, model) for search in self._searches]
        best = min(candidates, key=lambda each: (each.play.cost, each.play.planner.gap))
        stalled = best is not candidates[0] and best.play.cost > STEERED_WORTH * planned
        self._stalls = self._stalls + 1 if stalled else 0
        if self._stalls > MOST_STALLS and not compare:
            best, self._stalls = candidates[0], 0
        self._leader = best.search
        return best

    def _appraise(self, search: Search, model: Model) -> Candidate:
        policy, target = search.propose(model), self._target
        planner = self._fresh_planner(policy, model, FROZEN_PESSIMISM)
        frozen = Play(policy, planner, planner.reach(target))
        if not search.steers:
            return Candidate(search, frozen, None)
        prior = option_prior(planner, target)
        standing = Ledger(planner.stakes.forms.claim, self._allowance.next_audit, prior).outlook()
        planner = planner.at(standing, STEERED_PESSIMISM)
        steered = Play(policy, planner, planner.reach(target))
        if frozen.cost < steered.cost:
            return Candidate(search, frozen, None)
        return Candidate(search, steered, prior)

    def _next_play(self, audit: Audit, model: Model) -> Play:
        """The audit's own policy or, if that would finish it sooner, a correction to it."""
        claim, standing, target = audit.ledger.claim, audit.ledger.outlook(), self._target
        if audit.frozen or audit.horizon <= 0:
            return audit.play(audit.policy, model, target)
        horizon = max(audit.horizon, STEERING_HORIZON * standing.weight)
        correction = self._leader.steer(claim, model, audit.policy, standing, horizon)
        steered = audit.play(correction, model, target)
        if self._game.opposed and steered.design is not None:
            return steered  # here steering misses nothing that the planner would see
        return min(steered, audit.play(audit.policy, model, target), key=lambda play: play.cost)

    def _affordable(self, play: Play) -> Design | None:
        """The play's design or, once the end of the budget is in sight, the best that it buys."""
        if play.design is not None and play.cost <= self._budget_left:
            return play.design
        if self._budget_left > STEERED_WORTH * self._samples.planned:
            return None
        return play.planner.spend(self._budget_left, self._target)

    def _sweep(self, model: Model, size: int) -> Ints:
        """Sample wherever an equilibrium might still hide, or prove that there is none."""
        wanted = self._rule_out(self._cell_bounds(), model)
        if self.verdict:
            return NO_CELLS
        counts = self._samples.counts()
        cells = self._rng.permutation(np.flatnonzero(wanted))
        cells = cells[np.argsort(counts[cells], kind="stable")]
        size = min(size, max(len(cells), int(counts[cells].sum()) // 2), self._most)
        self._sweep_calls += size
        return self._samples.send(np.resize(cells, size))


def _far_better(fresh: Design | None, current: Design) -> bool:
    if fresh is None:
        return False
    if fresh.target == current.target:
        return PATIENCE * fresh.total < current.total
    return math.sqrt(PATIENCE) * fresh.target < current.target
