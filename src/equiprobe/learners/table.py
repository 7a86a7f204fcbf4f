"""What finding and judging a policy share, in a game small enough to keep as a table."""

import math
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equiprobe.arrays import Bools, Floats, Ints
from equiprobe.certificates import (
    Allowance,
    CellBounds,
    Forms,
    RewardReader,
    Stakes,
    Tally,
    cell_bounds,
    check_declarations,
    declared_assumptions,
)
from equiprobe.concepts import Concept, Deviations
from equiprobe.errors import InputError
from equiprobe.games import Policy, Profile, SampledGame
from equiprobe.learners.audit import Audit, fresh_standing, gap_claim, stakes_on
from equiprobe.learners.design import Design, Planner
from equiprobe.learners.evidence import Evidence, findings, gap_interval
from equiprobe.learners.method import Goal
from equiprobe.learners.model import Model, fit_model
from equiprobe.learners.tuning import T
from equiprobe.results import Result, Status

MAX_PAYOFFS = 20_000_000
MAX_ROUND = 1_000_000
SMALLEST_ROUND = 12
# A deterministic simulator is asked this many profiles a second time, to see that it is one.
REPLAYS = 8
# Bounds closer together than this fraction of epsilon, yet on both sides of it, end the run.
RESOLUTION = 0.1
PLANNING_STREAM = 1
NO_CELLS = np.zeros(0, dtype=np.intp)


@dataclass
class _Round:
    cells: Ints
    swapped: Bools
    audit: Audit | None
    policy: Policy | None
    absorbed: int = 0


def check_table_fits(game: SampledGame) -> None:
    """Refuse a game whose table would not fit in memory, before anything is allocated."""
    payoffs = len(game.actions) * game.actions.cell_count
    if payoffs > MAX_PAYOFFS:
        raise InputError(
            f"the game's table is too large for memory: {len(game.actions)} players have about "
            f"10^{math.log10(payoffs):.1f} payoffs, and the limit is {MAX_PAYOFFS:,}"
        )


class TableMethod(ABC):
    """A `Method` that keeps a tally per cell and bounds gaps by audits."""

    def __init__(
        self,
        game: SampledGame,
        concept: Concept,
        deviations: Deviations,
        goal: Goal,
        purpose: int,
        policy: Policy,
    ) -> None:
        self.purpose = purpose
        self.verdict: Status | None = None
        self.calls_left: int | None = None
        self.read = RewardReader(game).read
        self._game = game
        self._concept = concept
        self._deviations = deviations
        self._goal = goal
        self._rng = goal.rng(purpose, PLANNING_STREAM)
        self._allowance = Allowance(goal.delta)
        self._tally = Tally(len(game.actions), game.actions.cell_count)
        self._rounds: deque[_Round] = deque()
        self._planned = self._absorbed = 0
        self._least, self._most = SMALLEST_ROUND, MAX_ROUND
        self._budget_left = math.inf
        self._replay_due = game.deterministic
        self._lower_bound = 0.0
        self._history: list[tuple[int, float]] = []
        self._latest = policy
        self._best = Evidence(policy, gap_claim(game, deviations, policy), math.inf)
        self._bound_by_cells(policy)

    @property
    def gap_bound(self) -> float:
        return self._best.gap_bound

    def inputs(self, decisions: Ints) -> list[Profile]:
        return self._game.actions.profiles(self._game.actions.indices(decisions))

    def batch(self, decisions: Ints) -> NDArray[Any]:
        return self._game.actions.batch(self._game.actions.indices(decisions))

    def plan(self, least: int, most: int | None) -> Ints:
        self._budget_left = math.inf if most is None else most
        self._most = int(min(self._budget_left, max(MAX_ROUND, self._game.actions.cell_count)))
        self._least = min(max(least, SMALLEST_ROUND), self._most)
        if self._game.deterministic and self._rounds:
            return NO_CELLS
        cells = self._next_round(fit_model(self._game, self._tally))
        if self.verdict is not None and self._replay_due:
            self.verdict, self._replay_due = None, False
            cells = self._replay()
        return cells if len(cells) or self.verdict or self._rounds else self.plan(least, most)

    def absorb(self, outcomes: Floats) -> None:
        current = self._rounds[0]
        span = slice(current.absorbed, current.absorbed + len(outcomes))
        current.absorbed = span.stop
        self._absorbed += len(outcomes)
        self._tally.add(current.cells[span], outcomes)
        check_declarations(self._game, self._tally, current.cells[span], outcomes)
        if current.absorbed == len(current.cells):
            self._rounds.popleft()
        if current.audit is None or current.policy is None:
            return
        unswapped = np.where(current.swapped[span, None], outcomes[:, ::-1], outcomes)
        account = current.audit.ledger.settle(unswapped)
        if account is not None and account.claim.factor > 0:
            self._record(Evidence(current.policy, account.claim, account.bound(), account))
        elif account is not None:
            self._record_lower_bound(-account.bound())

    def result(self, calls: int, status: Status) -> Result:
        game, goal = self._game, self._goal
        bounds, means = self._cell_bounds(), fit_model(game, self._tally).means
        evidence = self._best
        found = findings(evidence, game, bounds, means)
        if found.gap_bound > goal.epsilon:
            latest = Evidence(self._latest, gap_claim(game, self._deviations, self._latest), math.inf)
            if (other := findings(latest, game, bounds, means)).gap_bound <= found.gap_bound:
                evidence, found = latest, other
        lower = min(max(found.gap_lower_bound, self._lower_bound), found.gap_bound)
        certified = found.gap_bound <= goal.epsilon
        return Result(
            concept=self._concept.name,
            policy=evidence.policy,
            certified=certified,
            status=Status.CERTIFIED if certified else status,
            epsilon=goal.epsilon,
            delta=goal.delta,
            calls=calls,
            calls_left=self.calls_left,
            seed=goal.seed,
            players=game.players,
            assumptions=declared_assumptions(game),
            history=tuple(self._history),
            simulator_version=game.version,
            **found._replace(gap_lower_bound=lower)._asdict(),
        )

    @abstractmethod
    def _next_round(self, model: Model) -> Ints:
        """Plan a round, or reach a verdict from the samples in hand."""

    def _record(self, evidence: Evidence) -> None:
        bound = max(evidence.gap_bound, 0.0)
        if bound < self._best.gap_bound:
            self._best = evidence._replace(gap_bound=bound)
            self._history.append((self._absorbed, bound))
        self._judge()

    def _record_lower_bound(self, lower_bound: float) -> None:
        """Note a gap that the policy to be returned, whichever it is, cannot beat."""
        self._lower_bound = max(self._lower_bound, lower_bound)
        self._judge()

    def _judge(self) -> None:
        epsilon = self._goal.epsilon
        if self.gap_bound <= epsilon:
            self.verdict = Status.CERTIFIED
        elif self._lower_bound > epsilon:
            self.verdict = Status.REFUTED
        elif self.gap_bound - self._lower_bound <= RESOLUTION * epsilon:
            self.verdict = Status.UNDECIDED if not self._game.deterministic else None

    def _cell_bounds(self) -> CellBounds:
        return cell_bounds(self._game, self._tally, self._allowance.cells)

    def _bound_by_cells(self, policy: Policy) -> tuple[float, Forms]:
        """Record what the bounds on single payoffs prove. Returns the lower end, and the forms."""
        claim = gap_claim(self._game, self._deviations, policy)
        forms = Forms(claim, self._game, policy.to_array())
        lower, upper = gap_interval(claim, forms.intervals(self._cell_bounds()))
        self._record(Evidence(policy, claim, upper))
        return lower, forms

    def _counts(self) -> Floats:
        """Samples per cell, those still out included. Mirror images count for each other."""
        counts = self._tally.counts.copy()
        for current in self._rounds:
            np.add.at(counts, current.cells[current.absorbed :], 1)
        if self._game.symmetric:
            counts += counts.reshape(self._game.actions.shape).T.flatten()
        return counts

    def _fill(self, forms: Forms, model: Model) -> Ints:
        """Sample once the weightiest cells of these forms that have no sample yet."""
        stakes = np.maximum.reduceat(np.abs(forms.coefficients).sum(axis=1), forms.cell_start[:-1])
        stakes *= forms.at_cells(model.doubts).any(axis=1) & (self._counts()[forms.cells] == 0)
        size = max(sum(self._game.actions.shape) // 2, self._planned // 10, self._least - SMALLEST_ROUND, 1)
        order = np.argsort(-stakes, kind="stable")[: min(np.count_nonzero(stakes), size)]
        return self._send(forms.cells[order])

    def _replay(self) -> Ints:
        seen = np.flatnonzero(self._tally.counts)
        order = np.lexsort((self._rng.random(len(seen)), -self._best.policy.to_array().flat[seen]))
        return self._send(seen[order[:REPLAYS]], swap=False)

    def _fresh_planner(self, policy: Policy, model: Model, pessimism: float = 0.0) -> Planner:
        """A planner for the audit of a frozen policy, were it to start now."""
        claim = gap_claim(self._game, self._deviations, policy)
        stakes = stakes_on(claim, self._game, policy, model)
        standing = fresh_standing(claim, self._allowance.next_audit)
        return Planner(stakes, model, standing, T.caution, pessimism)

    def _scout(self, policy: Policy, stakes: Stakes, model: Model) -> Ints:
        """A round that learns about a policy, and bounds its gap loosely along the way."""
        audit = Audit(stakes.forms.claim, policy, self._allowance.spend_on_scout())
        planner = Planner(stakes, model, audit.ledger.outlook(), T.caution)
        # Rounds grow with what is known of this policy's cells, so a long search stays cheap.
        counts = self._counts()[stakes.forms.cells]
        rough = planner.spend(max(counts.sum(), len(planner.doubts) * 4) * T.scout_horizon, self._goal.epsilon)
        shares = rough.calls / rough.total
        known = 1 / (shares**2 / (counts + np.minimum(1, shares * len(planner.doubts) * 4) + 1e-300)).sum()
        size = max(T.scout_growth * known, T.min_round * self._planned, len(planner.doubts) / 2)
        return self._bet(audit, stakes, policy, rough, model, size)

    def _step(self, design: Design) -> float:
        """The size of an audit's next round: small near its end, so as not to overshoot."""
        size = min(T.step * design.total, T.growth * self._planned)
        return max(size, T.min_round * self._planned)

    def _bet(
        self, audit: Audit, stakes: Stakes, policy: Policy, design: Design, model: Model, size: float
    ) -> Ints:
        size = min(max(size, self._least), self._most)
        bet = audit.bet(stakes, policy, design, model, size - 1e-6, self._most, self._rng)
        if bet is None:
            # Too few calls are left to settle a bet, but they still sharpen the estimates.
            return self._send(self._rng.choice(stakes.forms.cells, self._most, p=design.calls / design.total))
        return self._send(bet.stakes.forms.cells[bet.positions], audit)

    def _send(self, cells: Ints, audit: Audit | None = None, swap: bool = True) -> Ints:
        """Open a round. In a symmetric game, seats are drawn at random so that it can be checked."""
        cells = cells[: self._most]
        swapped = np.zeros(len(cells), dtype=bool)
        if self._game.symmetric and swap:
            swapped = self._rng.random(len(cells)) < 0.5
            cells = np.where(swapped, self._game.actions.mirrored(cells), cells)
        if len(cells):
            self._rounds.append(_Round(cells, swapped, audit, audit.policy if audit else None))
            self._planned += len(cells)
        return cells
