"""Finds a policy and certifies it: scout until one looks worth an audit, then audit it."""

import math
from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.certificates import Claim
from equiprobe.concepts import NASH, Concept, PolicySpace
from equiprobe.games import Policy, ProductPolicy, SampledGame
from equiprobe.learners.audit import Audit, fresh_standing, option_prior, stakes_on
from equiprobe.learners.design import Design, Planner
from equiprobe.learners.method import Goal
from equiprobe.learners.model import Model
from equiprobe.learners.searches import SEARCHES
from equiprobe.learners.table import NO_CELLS, RESOLUTION, TableMethod, check_table_fits
from equiprobe.learners.tuning import T
from equiprobe.results import Status

LEARNING = 0
# An audit is compared with a fresh start once it has grown this much dearer than forecast,
# and is dropped if the fresh start is this much cheaper.
PATIENCE = 1.5


class Candidate(NamedTuple):
    """A policy, and the audit that it would get."""

    policy: Policy
    planner: Planner
    prior: Floats | None
    design: Design | None

    @property
    def cost(self) -> float:
        """The calls that certifying it is forecast to take."""
        return math.inf if self.design is None else self.design.total


class Finder(TableMethod):
    """The method behind `learn`."""

    def __init__(self, game: SampledGame, concept: Concept, goal: Goal) -> None:
        check_table_fits(game)
        sought = concept
        opposed = game.constant_sum is not None and len(game.actions) == 2
        if opposed and concept.is_nash_on_products and concept.space is PolicySpace.JOINT:
            sought = NASH  # here a mediator has nothing to offer, and Nash is the cheapest to audit
        deviations = sought.deviations(game.actions)
        start = ProductPolicy.pure(0, game.actions)
        super().__init__(game, concept, deviations, goal, LEARNING, start)
        self._search = SEARCHES[sought.space](game, deviations, goal.epsilon)
        self._audit: Audit | None = None
        self._design: Design | None = None
        self._review_at = 0.0
        self._sweep_calls = 0

    def _next_round(self, model: Model) -> Ints:
        candidate = None
        if self._audit is not None and self._design is not None:
            policy, planner, design = self._go_on(self._audit, self._design, model)
            cost = math.inf if design is None else design.total
            if self._audit.calls + cost > self._review_at:
                candidate = self._best_candidate(model)
                self._review_at = PATIENCE * (self._audit.calls + cost)
            if design is not None and (candidate is None or cost <= PATIENCE * candidate.cost):
                return self._audit_round(self._audit, policy, planner, design, model)
            self._audit = None
        return self._search_round(candidate or self._best_candidate(model), model)

    def _go_on(self, audit: Audit, last: Design, model: Model) -> tuple[Policy, Planner, Design | None]:
        claim, standing, policy = audit.ledger.claim, audit.ledger.outlook(), audit.policy
        if not audit.frozen:
            policy = self._search.steer(claim, model, policy, standing, last)
        planner = Planner(stakes_on(claim, self._game, policy, model), model, standing, T.caution)
        return policy, planner, self._affordable(planner, planner.reach(self._goal.epsilon))

    def _affordable(self, planner: Planner, design: Design | None) -> Design | None:
        """The design or, if the budget cannot pay for it, the best one that it can."""
        self.calls_left = None if design is None else round(design.total)
        if design is not None and design.total <= self._budget_left:
            return design
        if design is None and self._budget_left > 10 * self._planned:
            return None
        return planner.spend(self._budget_left, self._goal.epsilon)

    def _best_candidate(self, model: Model) -> Candidate:
        candidates = [self._appraise(policy, model) for policy in self._search.propose(model)]
        return min(candidates, key=lambda candidate: (candidate.cost, candidate.planner.gap))

    def _appraise(self, policy: Policy, model: Model) -> Candidate:
        epsilon = self._goal.epsilon
        planner = self._fresh_planner(policy, model, T.pessimism)
        frozen = Candidate(policy, planner, None, planner.reach(epsilon))
        if not self._search.steers:
            return frozen
        claim, prior = planner.stakes.forms.claim, option_prior(planner, epsilon)
        standing = fresh_standing(claim, self._allowance.next_audit, prior)
        planner = Planner(planner.stakes, model, standing, T.caution)
        steered = Candidate(policy, planner, prior, planner.reach(epsilon))
        return frozen if frozen.cost < steered.cost else steered

    def _search_round(self, candidate: Candidate, model: Model) -> Ints:
        policy, planner = candidate.policy, candidate.planner
        self._latest = policy
        if self._game.deterministic or self._game.noise_scale is not None:
            _, forms = self._bound_by_cells(policy)
            if self.verdict is not None:
                return NO_CELLS
            if len(cells := self._fill(forms, model)):
                return cells
            if self._game.deterministic:
                return self._sweep(model, self._planned)
        design = self._affordable(planner, candidate.design)
        worth = T.frozen_beta if candidate.prior is None else T.moving_beta
        if T.debug: print("scout", self._planned, round(planner.gap,4), round(candidate.cost) if candidate.design else None, np.count_nonzero(policy.to_array()))
        if design is not None and design.total <= worth * self._planned:
            claim = planner.stakes.forms.claim
            self._audit = Audit(claim, policy, self._allowance.spend_on_audit(), candidate.prior)
            self._review_at = PATIENCE * design.total
            if candidate.prior is None:
                policy, planner, fresh = self._go_on(self._audit, design, model)
                design = fresh or design
            return self._audit_round(self._audit, policy, planner, design, model)
        claim = planner.stakes.forms.claim
        gap = claim.slot_maxima(planner.stakes.predicted[: len(claim.options)]).sum()
        arrears = 3 * self._planned - 4 * self._sweep_calls
        if gap > (1 - RESOLUTION) * self._goal.epsilon and gap - planner.doubts.max() > 0 and arrears > self._planned and self._search.may_be_empty:
            return self._sweep(model, arrears)
        return self._scout(policy, planner.stakes, model)

    def _audit_round(
        self, audit: Audit, policy: Policy, planner: Planner, design: Design, model: Model
    ) -> Ints:
        self._design = design
        if T.debug: print("audit", self._planned, round(planner.gap,4), round(design.total), round(design.weight,1), round(design.target,4), round(self.gap_bound,4), np.count_nonzero(policy.to_array()))
        return self._bet(audit, planner.stakes, policy, design, model, self._step(design))

    def _sweep(self, model: Model, size: int) -> Ints:
        """The model has no equilibrium: sample wherever one might hide, or prove there is none."""
        least_gap, wanted = self._search.rule_out(self._cell_bounds(), model)
        self._record_lower_bound(least_gap)
        counts = self._counts()
        if self._game.deterministic:
            unknown = counts == 0
            wanted = wanted & unknown if (wanted & unknown).any() else unknown
            size = min(np.count_nonzero(wanted), max(size // 10, 1))
            if not size:
                self.verdict = self.verdict or Status.UNDECIDED
        if self.verdict is not None:
            return NO_CELLS
        cells = self._rng.permutation(np.flatnonzero(wanted))
        cells = cells[np.argsort(counts[cells], kind="stable")]
        size = min(size, max(len(cells), int(counts[cells].sum()) // 2), self._most)
        self._sweep_calls += size
        return self._send(np.resize(cells, size))
