"""Nash equilibria of many players: try a few policies of small support, and audit them.

No method can promise success in fewer than exponentially many calls (the paper's Proposition 5.1).
"""

import math
from functools import partial

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.certificates.pooled import TO_CERTIFY
from equiprobe.certificates.wagers import Sightings, Wager
from equiprobe.games import ProductPolicy
from equiprobe.games.mixture_policy import draw_from_rows
from equiprobe.learners.many.audit import Audit, Candidate
from equiprobe.learners.many.averaging import LEARNING
from equiprobe.learners.many.base import LARGEST_ROUND, ManyMethod, Script
from equiprobe.learners.many.dynamics import Dynamics
from equiprobe.learners.many.exact import Reading, pure_policy
from equiprobe.learners.many.responses import Responses
from equiprobe.learners.method import Goal
from equiprobe.results import Status

# The first stage gives each of its steps this many calls per action, and each stage doubles that.
FIRST_CALLS_PER_ACTION = 100
# An action is trimmed if it is this much less likely than its player's likeliest.
TRIM = 0.15
MOST_SWEEPS, MOST_EXACT_SWEEPS = 4, 12
# An audit is begun if it costs at most this many times the calls so far, and kept to twice that.
HORIZON = 4
# With no budget, the search ends after the smaller of these: calls per arm over the squared
# epsilon per player, and calls in all.
PATIENCE, MOST_CALLS = 50, 2_000_000
HARD = (
    "Finding a Nash equilibrium of many players can take a number of calls that is exponential "
    'in the number of players. "cce" and "ce" never do.'
)


class NashSearch(ManyMethod):
    """Stages of learning, each followed by trials of an average, its trimming and a profile."""

    def __init__(self, dynamics: Dynamics, concept: str, goal: Goal, pure: bool) -> None:
        arms = dynamics.arms
        start = pure_policy(arms, np.zeros(arms.players, dtype=np.intp))
        super().__init__(arms, concept, goal, LEARNING, start)
        self._dynamics, self._pure = dynamics, pure
        self._average = arms.uniform
        self._favourite: Candidate | None = None
        self._each = min(goal.epsilon / float(arms.widths.sum()), 1.0)

    def _reason(self, status: Status) -> str | None:
        if status is Status.UNDECIDED:
            return (
                f"The search found none, and stopped; a budget makes it go on for that long. {HARD}"
            )
        return HARD if status is Status.BUDGET else None

    def _script(self) -> Script:
        arms, game = self._arms, self._arms.game
        self._dynamics.warm_start(*self._warm)
        limit = math.inf
        if self._goal.budget is None:
            limit = min(PATIENCE * arms.legal.sum() / max(self._each, 1e-9) ** 2, MOST_CALLS)
            limit = max(limit, 200 * arms.legal.sum())
        if game.deterministic and game.reward_range is None:
            while self._planned < min(limit, 200 * arms.legal.sum() if limit < math.inf else limit):
                yield from self._try_exactly()
        else:
            calls = FIRST_CALLS_PER_ACTION * arms.width
            while self._planned < limit:
                yield from self._stage(calls)
                calls *= 2
        yield from self._wait()
        self.verdict = self.verdict or Status.UNDECIDED

    def _stage(self, calls: int) -> Script:
        arms = self._arms
        last = self._budget_left < 4 * calls
        if arms.game.deterministic and (not self._planned or calls >= 10 * arms.legal.sum()):
            yield from self._try_exactly()
        yield from self._learn(min(calls, self._budget_left / 3))
        if not self._pure:
            yield from self._try(self._candidate(self._average), min(calls, self._budget_left / 3))
        if last:
            yield from self._spend_the_rest()
        trimmed = _trimmed(self._average)
        # The deviations from a small support need calls of their own, a few for every arm.
        if (repeats := calls // int(arms.legal.sum()) // 2) >= 2:
            if (
                not self._pure
                and (trimmed != self._average).any()
                and (trimmed.max(axis=1) < 1).any()
            ):
                yield from self._try(self._candidate(trimmed), calls)
            if not arms.game.deterministic:
                repeats = min(repeats, max(LARGEST_ROUND // arms.legal.size, 2))
                responses = Responses(arms, self._drawn(), repeats, self._each / 4)
                yield from self._respond(responses, MOST_SWEEPS)
                yield from self._try(self._candidate(np.eye(arms.width)[responses.profile]), calls)

    def _learn(self, calls: float) -> Script:
        """Let the players learn, and average their later policies."""
        dynamics, start, total = self._dynamics, self._planned, np.zeros(self._average.shape)
        done, self.calls_left = dynamics.calls, None
        while (spent := self._planned - start) < calls:
            wager = dynamics.wager(done + spent)
            total += (spent + 1) * wager.components[0]
            yield self._bet(wager, dynamics.block(done + spent), dynamics.update)
        self._average = total / total.sum(axis=1, keepdims=True)

    def _respond(self, responses: Responses, sweeps: int) -> Script:
        self.calls_left = None
        for _ in range(sweeps):
            for player in self._rng.permutation(self._arms.players).tolist():
                if not responses.settled[player]:
                    yield responses.turn(player)
        yield from self._wait()

    def _try_exactly(self) -> Script:
        responses = Responses(self._arms, self._drawn(), 1, self._each / 2)
        yield from self._respond(responses, MOST_EXACT_SWEEPS)
        yield from Reading(self._arms, responses.profile, self._note).rounds()
        yield from self._wait()

    def _try(self, candidate: Candidate, calls: float) -> Script:
        """Scout a candidate for up to this many calls, and audit it if it looks worth that."""
        epsilon, allowance = self._goal.epsilon, self._goal.allowance
        scout = Audit(candidate, allowance.spend_on_scout(), TO_CERTIFY)
        horizon = min(HORIZON * (self._planned + calls), self._budget_left)
        while candidate.calls < calls and candidate.design.hopeful_gap < epsilon:
            yield from self._advance(scout, max(scout.round_size, candidate.calls / 4))
            design = candidate.design
            if design.gap < epsilon and design.cost < min(horizon, 12 * candidate.calls):
                audit = Audit(candidate, allowance.spend_on_audit(), TO_CERTIFY)
                while (
                    candidate.design.gap < epsilon
                    and max(candidate.design.cost, audit.calls) < 2 * horizon
                ):
                    self.calls_left = audit.calls_left
                    yield from self._advance(audit, audit.round_size)
                break
        self.calls_left = None
        if self._favourite is None or candidate.design.gap < self._favourite.design.gap:
            self._favourite = candidate

    def _spend_the_rest(self) -> Script:
        """The budget is nearly spent, so buy the best bound on the best candidate."""
        candidate = self._favourite or self._candidate(np.eye(self._arms.width)[self._drawn()])
        audit = Audit(candidate, self._goal.allowance.spend_on_audit(), TO_CERTIFY)
        while True:
            yield from self._advance(audit, audit.round_size)

    def _advance(self, audit: Audit, size: float) -> Script:
        yield self._bet(audit.candidate.wager(), size, partial(self._take, audit))

    def _take(self, audit: Audit, wager: Wager, seen: Sightings) -> None:
        self._note(audit.take(wager, seen))

    def _candidate(self, mixtures: Floats) -> Candidate:
        arms = self._arms
        policy = ProductPolicy(arms.unpadded(mixtures), arms.game.actions)
        return Candidate(arms, policy, self._goal.epsilon, self._dynamics.guesses)

    def _drawn(self) -> Ints:
        return draw_from_rows(_trimmed(self._average), np.arange(self._arms.players), self._rng)


def _trimmed(mixtures: Floats) -> Floats:
    kept = mixtures * (mixtures >= TRIM * mixtures.max(axis=1, keepdims=True))
    trimmed: Floats = kept / kept.sum(axis=1, keepdims=True)
    return trimmed
