"""Bounds the gap of a given policy from both sides, until it is known to meet or miss epsilon."""

from equiprobe.core.mixture_policy import MixturePolicy
from equiprobe.core.policies import ProductPolicy
from equiprobe.core.results import Status
from equiprobe.engine.method import Goal, verdict_of
from equiprobe.families.many_players.arms import Arms
from equiprobe.families.many_players.audit import Audit, Candidate
from equiprobe.families.many_players.base import ManyMethod, Script
from equiprobe.families.many_players.certificate.pooled import TO_JUDGE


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
        self._audit: Audit | None = None

    def _script(self) -> Script:
        calls, sums = self._warm
        candidate = Candidate(
            self._arms, self._policy, self._goal.epsilon, (sums + 0.5) / (calls + 1)
        )
        while True:
            audit = Audit(candidate, self._goal.spending.spend_on_audit(), TO_JUDGE, self._audit)
            self._audit = audit
            while not audit.is_outgrown:
                self.calls_left = audit.calls_left if audit.calls else None
                yield self._advance(audit, audit.round_size)
            yield from self._wait()

    def _decide(self) -> Status | None:
        lower = self._audit.lower if self._audit else 0.0
        return verdict_of(lower, self.gap_bound, self._goal.epsilon)
