"""When to drop a search that has stalled, whatever its heuristics say."""

import math

from equiprobe.engine.method import Goal, Method

# An attempt is overdue once the run has made this many times the calls that it forecast in all.
OVERRUN = 2.5
# A forecast counts as at most this many times the calls so far, and so does a missing one.
FURTHEST_HORIZON = 100
# It has stalled if twice the calls leave more than this share of the bound's excess over epsilon.
LEAST_PROGRESS = 0.6
# A restart spreads this share of the calls so far over the whole game, without asking the model.
EXPLORATION = 0.15


class Restarts:
    """Each time that the calls have doubled, ends an attempt that is overdue and has stalled.

    A stalled search keeps putting off its forecast. So an attempt is held to the lowest that it
    has made or, once it begins to audit, to the one that it made then. Progress is read from the
    certificate, which no heuristic can flatter.

    At a restart the method drops its audit and what its search remembers, and explores. It keeps
    its samples, its best bound and its spending of delta, so no bound depends on any of this.
    """

    def __init__(self, goal: Goal) -> None:
        self._goal, self._audits_before, self._has_audited = goal, goal.spending.audits, False
        self._deadline = self._excess = math.inf
        self._look_at = 0.0

    def exploration(self, method: Method, calls: float, budget_left: float) -> int:
        """The calls to explore with if it is time to restart, or else 0. Ask before each round."""
        if calls and not self._has_audited:
            self._has_audited = self._goal.spending.audits > self._audits_before
            left = math.inf if method.calls_left is None else method.calls_left
            deadline = OVERRUN * (calls + min(left, FURTHEST_HORIZON * calls))
            self._deadline = deadline if self._has_audited else min(self._deadline, deadline)
        if calls < self._look_at:
            return 0
        excess = method.gap_bound - self._goal.epsilon
        stalled = excess >= LEAST_PROGRESS * self._excess
        self._look_at, self._excess = 2 * calls, excess
        # The end of a budget bounds the waste too, and leaves no room for another attempt.
        if not stalled or calls < self._deadline or budget_left < calls:
            return 0
        self._audits_before, self._has_audited = self._goal.spending.audits, False
        self._deadline = math.inf
        return math.ceil(EXPLORATION * calls)
