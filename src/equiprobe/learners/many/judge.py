"""Bounds the gap of a given policy from both sides, until it is known to meet or miss epsilon."""

from functools import partial

from equiprobe.certificates.pooled import TO_JUDGE
from equiprobe.certificates.wagers import Sightings, Wager
from equiprobe.games import ProductPolicy
from equiprobe.games.mixture_policy import MixturePolicy
from equiprobe.learners.many.arms import Arms
from equiprobe.learners.many.audit import Audit, Candidate
from equiprobe.learners.many.base import ManyMethod, Script
from equiprobe.learners.method import Goal
from equiprobe.results import Status

# Bounds closer together than this fraction of epsilon, yet on both sides of it, end the run.
RESOLUTION = 0.1


class Judge(ManyMethod):
    """The method behind `certify`."""

    def __init__(
        self,
        arms: Arms,
        concept: str,
        goal: Goal,
        purpose: int,
        policy: ProductPolicy | MixturePolicy,
    ) -> None:
        super().__init__(arms, concept, goal, purpose, policy)
        self._policy = policy

    def _script(self) -> Script:
        calls, sums = self._warm
        candidate = Candidate(
            self._arms, self._policy, self._goal.epsilon, (sums + 0.5) / (calls + 1)
        )
        audit = Audit(candidate, self._goal.allowance.spend_on_audit(), TO_JUDGE)
        while True:
            self.calls_left = audit.calls_left if audit.calls else None
            yield self._bet(candidate.wager(), audit.round_size, partial(self._take, audit))

    def _take(self, audit: Audit, wager: Wager, seen: Sightings) -> None:
        self._note(audit.take(wager, seen))
        epsilon = self._goal.epsilon
        if audit.lower > epsilon:
            self.verdict = Status.REFUTED
        elif audit.upper > epsilon and audit.upper - audit.lower <= RESOLUTION * epsilon:
            self.verdict = Status.UNDECIDED
