"""What the methods for role-symmetric games share: the `Method` interface, and kinds of round."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.results import Result, Status
from equiprobe.core.samples import Sample
from equiprobe.engine.method import PLANNING_STREAM, Goal
from equiprobe.families.symmetric.certificate.claims import RoleClaim, role_stakes
from equiprobe.families.symmetric.certificate.forms import Pool
from equiprobe.families.symmetric.certificate.ledger import RoleBet, RoleLedger
from equiprobe.families.symmetric.design import Design, Planner
from equiprobe.families.symmetric.game import SampledSymmetricGame
from equiprobe.families.symmetric.record import Proof
from equiprobe.families.symmetric.samples import Samples

# A smaller round is not worth a new fit, and the pool of a larger one takes much memory.
SMALLEST_ROUND, LARGEST_ROUND = 6, 20_000
# A round of scouting is a share of the calls so far, spread like an audit of a multiple of them.
SCOUT_GROWTH = 0.35
SCOUT_HORIZON = 5
# A round of an audit is a share of its forecast, kept between two shares of the calls so far.
AUDIT_STEP = 0.35
LEAST_AUDIT_GROWTH, MOST_AUDIT_GROWTH = 0.03, 0.35
# No bet is tuned to more than this many times the calls so far: the margin is too unsure.
FURTHEST_HORIZON = 20
# The pilot has about this many draws, and goes through the strategies this many more times.
PILOT_DRAWS, PILOT_TURNS = 100, 10


class SymmetricMethod(ABC):
    """A `Method` that fits a model to its samples, and audits the points that it suggests."""

    def __init__(
        self, game: SampledSymmetricGame, concept: str, goal: Goal, purpose: int, point: Floats
    ) -> None:
        self.purpose = purpose
        self.calls_left: int | None = None
        self._game, self._roles, self._concept, self._goal = game, game.roles, concept, goal
        self._rng = goal.rng(purpose, PLANNING_STREAM)
        self._samples = Samples(game)
        self._model = self._samples.model
        self._claim = RoleClaim.gap(game)
        self._stakes = float(role_stakes(game).sum())
        self._point, self._best = point, Proof(game, point)
        self._history: list[tuple[int, float]] = []
        self._least, self._budget_left = 1, math.inf
        self._ended: list[RoleLedger] = []

    @property
    def verdict(self) -> Status | None:
        return Status.CERTIFIED if self.gap_bound <= self._goal.epsilon else None

    @property
    def gap_bound(self) -> float:
        return self._best.upper

    def warm_start(self, samples: Sequence[Sample]) -> None:
        """Take samples from elsewhere. They improve the model, and never enter a bound."""
        self._samples.warm_start(samples)

    def aim_at(self, epsilon: float) -> None:
        """Seek another gap. A running audit goes on, since its bound holds at all times."""
        self._goal = self._goal.aimed_at(epsilon)

    def read(self, decisions: Ints, returned: Any, batched: bool) -> Floats:
        return self._samples.reader.read(self._samples.counts(decisions), returned, batched)

    def inputs(self, decisions: Ints) -> list[tuple[int, ...]]:
        return list(map(tuple, self._samples.counts(decisions).tolist()))

    def batch(self, decisions: Ints) -> Ints:
        return self._samples.counts(decisions)

    def plan(self, least: int, most: int | None) -> Ints:
        self._least, self._budget_left = least, math.inf if most is None else most
        self._model.fit()
        return self._next_round()

    def absorb(self, outcomes: Floats) -> None:
        if (settled := self._samples.absorb(outcomes)) is None:
            return
        (ledger, standing), before = settled, self.gap_bound
        same = np.array_equal(standing.point, self._best.point)
        proof = self._best if same else Proof(self._game, standing.point)
        proof.take(ledger.claim, standing)
        if proof.upper < before:
            self._best = proof
            self._history.append((self._samples.absorbed, proof.upper))

    def result(self, calls: int, status: Status) -> Result:
        proof = self._best
        if not (self._history or self.verdict or np.array_equal(proof.point, self._point)):
            proof = Proof(self._game, self._point)  # no bound speaks against the latest guess
        found = proof.findings(self._concept, self._model.payoffs(proof.point))
        found = found._replace(effort=self._samples.effort())
        return found.result(self._goal, calls, status, self._history)

    @abstractmethod
    def _next_round(self) -> Ints:
        """Send a round."""

    @property
    def _target(self) -> float:
        """Epsilon, as a share of the most that the gap can be, kept clear of underflow."""
        return max(self._goal.epsilon / self._stakes, 1e-30)

    @property
    def _horizon(self) -> float:
        """The most calls that a bet is tuned to."""
        return min(FURTHEST_HORIZON * max(self._samples.known, SMALLEST_ROUND), self._budget_left)

    def _pilot(self, *points: Floats) -> Pool:
        turn = 2 * len(self._roles.owner)
        size = turn * (PILOT_TURNS + PILOT_DRAWS // turn)
        return Pool(self._roles, points, size, self._rng, in_turn=True)

    def _planner(self, ledger: RoleLedger, point: Floats, pilot: Pool) -> Planner:
        noise, standing = self._samples.noise, ledger.outlook()
        return Planner(self._model, noise, ledger.claim, standing, point, pilot)

    def _forecast(self, design: Design | None) -> None:
        self.calls_left = None if design is None else round(design.calls)

    def _scout(self, pilot: Pool) -> Ints:
        """A round that learns about the point, and bounds its gap loosely along the way."""
        ledger = RoleLedger(self._claim, self._point, self._goal.spending.spend_on_exploration())
        planner, known = self._planner(ledger, self._point, pilot), self._samples.known
        design = planner.spend(SCOUT_HORIZON * max(known, 4 * len(self._point)))
        return self._bet(ledger, planner, design, SCOUT_GROWTH * known)

    def _audit_round(self, forecast: float) -> float:
        """The size of an audit's next round: small near its end, so as not to overshoot."""
        known = self._samples.known
        size = min(AUDIT_STEP * forecast, MOST_AUDIT_GROWTH * known)
        return min(
            max(size, LEAST_AUDIT_GROWTH * known, self._least, SMALLEST_ROUND), LARGEST_ROUND
        )

    def _advance(self, ledger: RoleLedger, planner: Planner, design: Design | None) -> Ints:
        """An audit's next round, which aims lower if its target is too far off."""
        self._forecast(design)
        if design is None or design.calls > self._horizon:
            design = planner.spend(self._horizon)
        return self._bet(ledger, planner, design, self._audit_round(design.calls))

    def _bet(self, ledger: RoleLedger, planner: Planner, design: Design, size: float) -> Ints:
        # The number of calls in a bet is random, so it aims well inside the budget.
        left = self._budget_left
        safe = math.inf if math.isinf(left) else left - 3 * math.sqrt(left)
        size = min(max(size, self._least, SMALLEST_ROUND), LARGEST_ROUND, safe)
        if size < 1:
            return self._samples.send(Pool(self._roles, [self._point], int(left), self._rng).counts)
        wager = planner.wager(design, size)
        bet = RoleBet(self._roles, ledger.claim, planner.standing, wager, self._rng)
        if len(bet.counts) > left:
            # To go on without this bet would be to pick among pools, so the audit ends here.
            self._ended.append(ledger)
            return self._samples.send(bet.counts[: int(left)])
        ledger.place(bet)
        # An empty round would end the run, so a bet that picked nothing takes a spare call.
        spare = Pool(self._roles, [bet.point], int(not len(bet.counts)), self._rng).counts
        return self._samples.send(np.concatenate([bet.counts, spare]), (ledger, bet))


def cost(design: Design | None) -> float:
    """The calls of a design; infinite for one that cannot be had."""
    return math.inf if design is None else design.calls
