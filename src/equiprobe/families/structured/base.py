"""The `Method` interface for linear and concave games: rounds out, rewards in, and the result."""

from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from equiprobe.core.actions import Profile
from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.concepts import Concept
from equiprobe.core.declarations import RewardReader, declared_assumptions
from equiprobe.core.policies import Policy
from equiprobe.core.results import Effort, Result, Status
from equiprobe.core.samples import Sample
from equiprobe.engine.findings import Findings
from equiprobe.engine.method import RESOLUTION, Goal
from equiprobe.families.structured.audit import Audit
from equiprobe.families.structured.certificate.shapes import check_noise
from equiprobe.families.structured.lottery import Lottery
from equiprobe.families.structured.places import Places
from equiprobe.families.structured.record import Record
from equiprobe.families.structured.structure import Model, Structure

# The first round that follows up a suspicion is this share of the calls so far. The rest double.
FOLLOW_UP_SHARE = 0.05
SUSPECTED = (
    "The samples seem to contradict the declared shape of the mean rewards, and the run ended "
    "before that was proven or cleared. Until more calls settle it, the bounds are in doubt, and "
    "the upper one is held above epsilon."
)


class _Round(NamedTuple):
    decisions: Ints
    audit: Audit | None
    rewards: list[Floats]


class Rounds:
    """All of a `Method` but `plan`.

    Args:
        given: The policy to judge, with its lottery. None to find one.
    """

    def __init__(
        self,
        structure: Structure,
        concept: Concept,
        goal: Goal,
        purpose: int,
        given: tuple[Policy, Lottery] | None,
    ) -> None:
        self.purpose = purpose
        self.calls_left: int | None = None
        self._structure, self._concept, self._goal, self._given = structure, concept, goal, given
        self._game = game = structure.game
        self._latest = structure.start() if given is None else given[1]
        self._places = Places(game, self._latest.rows)
        self._record = Record(game.declared, self._latest, given is not None)
        self._reader = RewardReader(game.declared, lambda one: self.inputs(np.array([one]))[0])
        self._rounds: deque[_Round] = deque()
        self._planned = self._absorbed = 0
        self._dead_end: str | None = None
        self._suspects, self._suspicion = np.zeros(0, dtype=np.intp), np.zeros(0)
        self._followed_up = 0

    @property
    def verdict(self) -> Status | None:
        """None while the samples seem to contradict the shape."""
        return None if self._suspicion.any() else self._finding

    @property
    def gap_bound(self) -> float:
        """Never one that certifies, while the samples seem to contradict the shape."""
        bound = self._record.bound
        return max(bound, self._goal.held_bound) if self._suspicion.any() else bound

    @property
    def _finding(self) -> Status | None:
        proved = self._record.verdict(self._goal.epsilon)
        return proved or (Status.UNDECIDED if self._dead_end else None)

    def warm_start(self, samples: Sequence[Sample]) -> None:
        """Take samples from elsewhere. They shape the model, and enter no bound."""
        self._places.add_earlier(samples)

    def aim_at(self, epsilon: float) -> None:
        """Seek another gap. An audit's bound holds at all times, so the audit can go on."""
        self._goal, self._dead_end = self._goal.aimed_at(epsilon), None

    def read(self, decisions: Ints, returned: Any, batched: bool) -> Floats:
        return self._reader.read(decisions, returned, batched)

    def inputs(self, decisions: Ints) -> list[Profile]:
        distinct, index = np.unique(decisions, return_inverse=True)
        profiles = self._game.profiles(self._places.rows[distinct]) if len(distinct) else []
        return [profiles[each] for each in index.tolist()]

    def batch(self, decisions: Ints) -> NDArray[Any]:
        distinct, index = np.unique(decisions, return_inverse=True)
        batch: NDArray[Any] = self._game.batch(self._places.rows[distinct])[index]
        return batch

    def absorb(self, outcomes: Floats) -> None:
        decisions, audit, rewards = self._rounds[0]
        first = sum(map(len, rewards))
        self._places.add(decisions[first : first + len(outcomes)], outcomes)
        rewards.append(outcomes)
        self._absorbed += len(outcomes)
        if first + len(outcomes) < len(decisions):
            return
        self._rounds.popleft()
        sampled, seen = self._places.sampled(with_earlier=False)
        check_noise(self._game, seen)
        fresh = np.searchsorted(sampled, np.unique(decisions))
        rows, harmless = self._places.rows[sampled], RESOLUTION * self._goal.epsilon
        suspicion = self._structure.check(rows, seen, fresh, harmless)
        self._suspects, self._suspicion = sampled, suspicion
        if audit is not None:
            audit.settle(np.vstack(rewards))
            self._record.note(audit, self._absorbed)

    def result(self, calls: int, status: Status) -> Result:
        _, best, account = self._record.best
        lottery, game = self._latest if account is None else best, self._game
        findings = Findings(
            concept=self._concept.name,
            policy=lottery.policy(game) if self._given is None else self._given[0],
            gap_bound=self.gap_bound,
            gap_lower_bound=self._record.lower_bound(),
            players=game.players,
            assumptions=declared_assumptions(game.declared) + self._structure.assumptions,
            simulator_version=game.version,
            effort=Effort.of(game.players, self._places.seen.counts, self.inputs),
            **self._record.estimates(lottery, self._model())._asdict(),
        )
        history = self._record.history_down_to(self.gap_bound)
        reason = SUSPECTED if self._suspicion.any() else self._dead_end
        return findings.result(self._goal, calls, status, history, reason)

    def _model(self) -> Model | None:
        sampled, seen = self._places.sampled(with_earlier=True)
        if not len(sampled):
            return None
        model: Model = self._structure.fit(self._places.rows[sampled], seen, self._places.noise())
        return model

    def _follow_up(self, least: int, most: float, rng: np.random.Generator) -> Ints:
        """Play the suspect profiles, until the fault is proven or goes away."""
        size = int(min(max(least, FOLLOW_UP_SHARE * self._planned, self._followed_up), most))
        self._followed_up += size
        self.calls_left = size + self._followed_up  # this round and the next
        chances = self._suspicion / self._suspicion.sum()
        return self._send(rng.choice(self._suspects, size, p=chances), None)

    def _send(self, decisions: Ints, audit: Audit | None) -> Ints:
        """Open a round. With an audit, its first calls are those of the audit's latest bet."""
        self._rounds.append(_Round(decisions, audit, []))
        self._planned += len(decisions)
        return decisions
