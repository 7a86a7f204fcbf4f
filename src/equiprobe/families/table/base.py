"""What the methods for tables share: the `Method` interface, and the kinds of round."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equiprobe.core.actions import Profile
from equiprobe.core.arrays import Bools, Floats, Ints
from equiprobe.core.declarations import RewardReader
from equiprobe.core.policies import Policy
from equiprobe.core.results import Effort, Result, Status
from equiprobe.core.samples import Sample
from equiprobe.engine.method import PLANNING_STREAM, Goal
from equiprobe.families.table.audit import Audit, Play
from equiprobe.families.table.certificate.cells import CellBounds, cell_bounds
from equiprobe.families.table.certificate.forms import Forms
from equiprobe.families.table.certificate.ledger import Ledger
from equiprobe.families.table.claims import Gaps
from equiprobe.families.table.design import Design, Planner
from equiprobe.families.table.evidence import Evidence, gap_interval
from equiprobe.families.table.hints import Hints
from equiprobe.families.table.model import Model, fit_model
from equiprobe.families.table.record import Record
from equiprobe.families.table.samples import Samples
from equiprobe.families.table.search import Search

SMALLEST_ROUND = 12
LARGEST_ROUND = 1_000_000
# A round of scouting is spread like an audit of this many times the calls on its cells so far.
# Its size is a share of those calls, and at least a share of all the calls so far.
SCOUT_HORIZON = 20
SCOUT_GROWTH = 0.3
LEAST_SCOUT_GROWTH = 0.03
# A round of an audit is a share of its forecast, kept between two shares of the calls so far.
AUDIT_STEP = 0.25
LEAST_AUDIT_GROWTH = 0.02
MOST_AUDIT_GROWTH = 0.2
# An audit is compared with a fresh start once it has grown this much dearer than forecast,
# and is dropped if the fresh start is this much better.
PATIENCE = 1.5
# Hints may be wrong, so they set the pace of no more than this many times the run's own calls.
HINTED_LEAD = 3
# Planning takes time for each term, so a round has a call for this many, or doubles the calls.
TERMS_A_CALL = 100
# Likewise for the payoffs of the whole table, which each round fits and searches.
PAYOFFS_A_CALL = 5_000
NO_CELLS = np.zeros(0, dtype=np.intp)


class TableMethod(ABC):
    """A `Method` that keeps a tally per cell, and tries the policies that its searches propose."""

    def __init__(self, gaps: Gaps, goal: Goal, purpose: int, searches: Sequence[Search]) -> None:
        self.purpose = purpose
        self.calls_left: int | None = None
        self._gaps = gaps
        self._game = gaps.game
        self._goal = goal
        self._searches = searches
        self._reader = RewardReader(self._game)
        self._rng = goal.rng(purpose, PLANNING_STREAM)
        self._allowance = goal.allowance
        self._samples = Samples(self._game, self._rng)
        self._least, self._most, self._budget_left = 1, LARGEST_ROUND, math.inf
        self._crowding = 1.0
        start = searches[0].propose(self._model())
        self._record = Record(gaps, goal, start)
        self._bound_by_cells(start, self._cell_bounds())

    @property
    def verdict(self) -> Status | None:
        return self._record.verdict

    @property
    def gap_bound(self) -> float:
        return self._record.best.gap_bound

    def warm_start(self, samples: Sequence[Sample]) -> None:
        self._samples.hints = Hints(self._game, samples)
        self._record.latest = self._searches[0].propose(self._model())

    def aim_at(self, epsilon: float) -> None:
        self._goal = self._record.goal = self._goal.aimed_at(epsilon)
        for search in self._searches:
            search.aim_at(epsilon)

    def read(self, decisions: Ints, returned: Any, batched: bool) -> Floats:
        return self._reader.read(decisions, returned, batched)

    def inputs(self, decisions: Ints) -> list[Profile]:
        return self._game.actions.profiles_at(decisions)

    def batch(self, decisions: Ints) -> NDArray[Any]:
        return self._game.actions.batch(self._game.actions.indices(decisions))

    def plan(self, least: int, most: int | None) -> Ints:
        self._budget_left = math.inf if most is None else most
        self._most = int(min(self._budget_left, LARGEST_ROUND + 2 * self._game.actions.cell_count))
        self._least = least
        return self._next_round()

    def absorb(self, outcomes: Floats) -> None:
        if evidence := self._samples.absorb(outcomes):
            self._record.note(evidence, self._samples.absorbed)
            if evidence.account is not None:
                self._crowding = max(evidence.account.crowding, 1.0)

    def result(self, calls: int, status: Status) -> Result:
        result = self._record.result(calls, status, self._cell_bounds(), self._model().means)
        counts, game = self._samples.tally.counts, self._game
        return replace(result, effort=Effort.of(game.players, counts, game.actions.profiles_at))

    @abstractmethod
    def _next_round(self) -> Ints:
        """Send a round, or reach a verdict from the samples in hand."""

    def _model(self) -> Model:
        model = fit_model(self._game, self._samples.hints.added_to(self._samples.tally))
        # Players' noises that add up cost as much as louder noise, and bets must be sized for it.
        return model._replace(spreads=model.spreads * math.sqrt(self._crowding))

    def _cell_bounds(self) -> CellBounds:
        return cell_bounds(self._game, self._samples.tally, self._allowance.cells)

    def _bound_by_cells(self, policy: Policy, bounds: CellBounds) -> Forms:
        """Note the bound that single payoffs give on a policy's gap. Returns the gap's forms."""
        forms = self._gaps.forms(policy)
        _, upper = gap_interval(forms.claim, forms.intervals(bounds))
        self._record.note(Evidence(policy, forms.claim, upper), self._samples.absorbed)
        return forms

    def _rule_out(self, bounds: CellBounds, model: Model) -> Bools:
        """Note the gap that single payoffs put under every policy. Returns the cells to sample."""
        least_gap, wanted = self._searches[0].rule_out(bounds, model)
        self._record.note_lower_bound(least_gap)
        return wanted

    def _unseen(self, forms: Forms, model: Model) -> Ints:
        """The cells that count in these forms and have no sample yet, the weightiest first."""
        weights = np.maximum.reduceat(np.abs(forms.coefficients).sum(axis=1), forms.cell_start[:-1])
        hinted = self._samples.counts(hinted=True)[forms.cells] > 0
        weights *= forms.at_cells(model.doubts).any(axis=1) | hinted
        weights *= self._samples.counts()[forms.cells] == 0
        ranked: Ints = forms.cells[np.argsort(-weights, kind="stable")]
        return ranked[: np.count_nonzero(weights)]

    def _fill(self, cells: Ints, terms: int = 0) -> Ints:
        """A round that samples the first few of these cells, once each."""
        size = max(sum(self._game.actions.shape) // 2, self._samples.planned // 10, self._least)
        size = max(size, int(self._worth_planning(terms)))
        return self._samples.send(cells[: min(size, self._most)])

    def _worth_planning(self, terms: int) -> float:
        """The smallest round that repays the time that it takes to plan."""
        payoffs = len(self._game.actions) * self._game.actions.cell_count
        return min(max(terms / TERMS_A_CALL, payoffs / PAYOFFS_A_CALL), self._samples.planned)

    def _fresh_planner(self, policy: Policy, model: Model, pessimism: float = 0.0) -> Planner:
        """A planner for an audit of a frozen policy, were it to start now."""
        claim = self._gaps.claim(policy)
        standing = Ledger(claim, self._allowance.next_audit).outlook()
        return self._gaps.planner(
            self._gaps.stakes(claim, policy, model.means), model, standing, pessimism
        )

    def _forecast(self, play: Play) -> None:
        self.calls_left = None if math.isinf(play.cost) else round(play.cost)

    def _scout(self, play: Play, least: float = 0.0) -> Ints:
        """A round that learns about a policy, and bounds its gap loosely along the way."""
        stakes = play.planner.stakes
        claim = stakes.forms.claim
        audit = Audit(self._gaps, claim, play.policy, self._allowance.spend_on_scout())
        planner = play.planner.at(audit.ledger.outlook())
        counts, few = self._samples.counts(hinted=True)[stakes.forms.cells], 4 * len(claim.options)
        design = planner.spend(SCOUT_HORIZON * max(counts.sum(), few), self._goal.epsilon)
        # Rounds grow with what is known of this policy's own cells, so a long search stays cheap.
        shares = design.calls / design.total
        known = 1 / (shares**2 / (counts + np.clip(shares * few, 1e-9, 1))).sum()
        if len(self._samples.hints.cells):
            known = min(known, HINTED_LEAD * (self._samples.planned + few))
        size = max(SCOUT_GROWTH * known, LEAST_SCOUT_GROWTH * self._samples.planned, few / 8)
        return self._bet(audit, play, design, max(size, least))

    def _advance(self, audit: Audit, play: Play, design: Design) -> Ints:
        """An audit's next round: small near its end, so as not to overshoot."""
        planned = self._samples.planned
        trusted = min(self._samples.experience, HINTED_LEAD * (planned + SMALLEST_ROUND))
        size = min(AUDIT_STEP * design.total, MOST_AUDIT_GROWTH * trusted)
        return self._bet(audit, play, design, max(size, LEAST_AUDIT_GROWTH * planned))

    def _bet(self, audit: Audit, play: Play, design: Design, size: float) -> Ints:
        size = max(size, self._worth_planning(len(play.planner.stakes.forms.owner)))
        size = min(max(size, self._least, SMALLEST_ROUND), self._most)
        if bet := audit.bet(play, design, size, self._most, self._rng):
            return self._samples.send(bet.stakes.forms.cells[bet.positions], audit)
        # Too few calls are left to settle a bet, but they still sharpen the estimates.
        cells = play.planner.stakes.forms.cells
        return self._samples.send(self._rng.choice(cells, int(size), p=design.calls / design.total))
