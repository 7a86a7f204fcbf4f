"""The best that a run has proved so far, and whether that settles it."""

import math

from equiprobe.core.arrays import Floats
from equiprobe.core.policies import Policy
from equiprobe.core.results import Result, Status
from equiprobe.engine.method import Goal, verdict_of
from equiprobe.families.table.certificate.cells import CellBounds
from equiprobe.families.table.claims import Gaps
from equiprobe.families.table.evidence import Evidence, findings


class Record:
    """Keeps the policy with the lowest bound.

    Attributes:
        goal: What the run aims for.
        best: The evidence for that policy.
        latest: The most recent policy, which is returned if no bound speaks for another.
        lower_bound: A gap that no policy that the run may return can beat.
        dead_end: Why the search has given up, if it has.
    """

    def __init__(self, gaps: Gaps, goal: Goal, policy: Policy) -> None:
        self._gaps = gaps
        self.goal = goal
        self._history: list[tuple[int, float]] = []
        self.best = Evidence(policy, gaps.claim(policy), math.inf)
        self.latest = policy
        self.lower_bound = 0.0
        self.dead_end: str | None = None

    @property
    def verdict(self) -> Status | None:
        """Why no more samples are needed, if that is so."""
        verdict = verdict_of(self.lower_bound, self.best.gap_bound, self.goal.epsilon)
        if verdict is None and self.dead_end:
            return Status.UNDECIDED
        # A deterministic game can always be read to the end.
        return None if verdict is Status.UNDECIDED and self._gaps.game.deterministic else verdict

    def note(self, evidence: Evidence, calls: int) -> None:
        """Take a bound on a policy's gap or, if its claim is negated, on minus a gain."""
        if evidence.claim.factor < 0:
            self.note_lower_bound(-evidence.gap_bound)
        elif evidence.gap_bound < self.best.gap_bound:
            self.best = evidence._replace(gap_bound=max(evidence.gap_bound, 0.0))
            self._history.append((calls, self.best.gap_bound))

    def note_lower_bound(self, lower_bound: float) -> None:
        """Take a gap that no policy that the run may return can beat."""
        self.lower_bound = max(self.lower_bound, lower_bound)

    def result(self, calls: int, status: Status, bounds: CellBounds, means: Floats) -> Result:
        """The best policy, with all that its audit and the bounds on single payoffs say of it."""
        found = findings(self.best, self._gaps, bounds, means)
        if found.gap_bound > self.goal.epsilon:
            latest = Evidence(self.latest, self._gaps.claim(self.latest), math.inf)
            if (other := findings(latest, self._gaps, bounds, means)).gap_bound <= found.gap_bound:
                found = other
        lower = min(max(found.gap_lower_bound, self.lower_bound), found.gap_bound)
        found = found._replace(gap_lower_bound=lower)
        return found.result(self.goal, calls, status, self._history, self.dead_end)
