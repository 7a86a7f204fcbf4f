"""When to drop a search that has stalled, whatever its heuristics say."""

import math
from typing import Any

from equiprobe.engine.run import Run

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

    At a restart the engine drops the audit, and the family forgets its search and explores. The
    samples, the best bound and the spending of delta are kept, so no bound depends on any of this.
    """

    def __init__(self, run: Run[Any]) -> None:
        self._run, self._audits_before, self._has_audited = run, run.goal.spending.audits, False
        self._deadline = self._excess = math.inf
        self._look_at = 0.0

    def exploration(self, calls: float, calls_left: float) -> int:
        """The calls to explore with if it is time to restart, or else 0. Ask before each round."""
        run, audits = self._run, self._run.goal.spending.audits
        if calls and not self._has_audited:
            self._has_audited = audits > self._audits_before
            deadline = OVERRUN * (calls + min(calls_left, FURTHEST_HORIZON * calls))
            self._deadline = deadline if self._has_audited else min(self._deadline, deadline)
        if calls < self._look_at:
            return 0
        excess = run.best.upper - run.epsilon
        stalled = excess >= LEAST_PROGRESS * self._excess
        self._look_at, self._excess = 2 * calls, excess
        # The end of a budget bounds the waste too, and leaves no room for another attempt.
        if not stalled or calls < self._deadline or run.budget_left < calls:
            return 0
        self._audits_before, self._has_audited, self._deadline = audits, False, math.inf
        return math.ceil(EXPLORATION * calls)
