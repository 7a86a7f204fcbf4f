"""Nash equilibria of many players: try a few policies of small support, and audit them.

No method can promise success in fewer than exponentially many calls (the paper's Proposition 5.1).
"""

import math

import numpy as np

from equiprobe.core.arrays import Ints
from equiprobe.core.results import Status
from equiprobe.engine.method import Goal
from equiprobe.engine.unported import Restarts
from equiprobe.families.many_players.audit import Audit
from equiprobe.families.many_players.base import Script
from equiprobe.families.many_players.certificate.pooled import TO_CERTIFY
from equiprobe.families.many_players.dynamics import Dynamics
from equiprobe.families.many_players.trials import LEAST_REPEATS, Trials, trimmed

# The first stage gives each of its steps this many calls per action, and each stage doubles that.
FIRST_CALLS_PER_ACTION = 100
# With no budget, no stage begins after this many calls per arm over the squared epsilon per player.
# That limit is kept below a number of calls in all, and above a number per arm.
PATIENCE, MOST_CALLS, LEAST_CALLS_PER_ARM = 20, 1_000_000, 200
HARD = (
    "A Nash equilibrium of many players can take exponentially many calls to find; "
    '"cce" and "ce" never do.'
)


class NashSearch(Trials):
    """Stages of learning, each followed by trials of an average, its trimming and a profile."""

    def __init__(self, dynamics: Dynamics, concept: str, goal: Goal, pure: bool) -> None:
        super().__init__(dynamics, concept, goal)
        self._pure = pure
        self._average = self._arms.uniform
        self._stage_calls = FIRST_CALLS_PER_ACTION * self._arms.width
        self._restarts = Restarts(goal)

    def aim_at(self, epsilon: float) -> None:
        super().aim_at(epsilon)
        self._restarts = Restarts(self._goal)

    def plan(self, least: int, most: int | None) -> Ints:
        if self._restarts.exploration(self, self._planned, math.inf if most is None else most):
            # Players who learn afresh begin by trying every action alike.
            self._dynamics = type(self._dynamics)(self._dynamics.arms)
            self._steps, self.calls_left = self._script(), None
        return super().plan(least, most)

    def _reason(self, status: Status) -> str | None:
        if status is not Status.BUDGET:
            return None
        if self._planned >= self._limit():
            return f"The search found none and gave up; give a budget to search for longer. {HARD}"
        return HARD

    def _script(self) -> Script:
        self._dynamics.warm_start(*self._warm)
        while True:
            if self._planned >= self._limit():
                yield None
            elif self._exact_only:
                yield from self._try_profile(self._arms.uniform, 0)
            else:
                yield from self._stage(self._stage_calls)
                self._stage_calls *= 2

    @property
    def _exact_only(self) -> bool:
        game = self._arms.game
        return game.deterministic and (self._pure or game.reward_range is None)

    @property
    def _budget(self) -> float:
        """All the calls allowed. A stored run may be given more, and then searches on."""
        return self._planned + self._budget_left

    def _limit(self) -> float:
        if self._budget_left < math.inf:
            return math.inf
        arms = int(self._arms.legal.sum())
        patient = 0 if self._exact_only else min(PATIENCE * arms / self._each**2, MOST_CALLS)
        return max(patient, LEAST_CALLS_PER_ARM * arms)

    def _stage(self, calls: int) -> Script:
        arms, budget, is_last = self._arms, self._budget, self._budget_left < 4 * calls
        if arms.game.deterministic and not self._planned:
            yield from self._try_profile(self._average, 0)
        yield from self._learn(min(calls, self._budget_left / 3))
        if not self._pure:
            yield from self._try(self._average, min(calls, self._budget_left / 3))
        if is_last and self._budget <= budget:
            yield from self._spend_the_rest()
        # The deviations from a small support need calls of their own, a few for every arm.
        if calls >= 2 * LEAST_REPEATS * arms.legal.sum():
            small = trimmed(self._average)
            if not self._pure and arms.players < np.count_nonzero(small) < arms.legal.sum():
                yield from self._try(small, calls)
            yield from self._try_profile(self._average, calls)

    def _learn(self, calls: float) -> Script:
        """Let the players learn, and average their policies with more weight on the later ones."""
        dynamics, start, total = self._dynamics, self._planned, np.zeros(self._average.shape)
        done = dynamics.calls
        while (spent := self._planned - start) < calls:
            wager = dynamics.wager(done + spent)
            total += (spent + 1) * wager.components[0]
            yield self._bet(wager, dynamics.block(done + spent), dynamics.update)
        self._average = total / total.sum(axis=1, keepdims=True)

    def _spend_the_rest(self) -> Script:
        """The budget is nearly spent, so buy the best bound on the best candidate."""
        likeliest = np.eye(self._arms.width)[self._average.argmax(axis=1)]
        candidate = self._favourite or self._candidate(likeliest)
        audit = Audit(candidate, self._goal.spending.spend_on_audit(), TO_CERTIFY)
        budget = self._budget
        while self._budget <= budget:
            self.calls_left = (
                audit.calls_left if candidate.design.gap < self._goal.epsilon else None
            )
            yield self._advance(audit, audit.round_size)
        self.calls_left = None
