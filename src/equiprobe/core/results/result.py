"""A policy found or audited by sampling, with what the samples prove about it."""

import math
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import ClassVar, NamedTuple, Self

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.policies import Policy
from equiprobe.core.results.effort import Effort
from equiprobe.core.results.records import RESULT_FORMAT, to_json
from equiprobe.core.results.writing import PathLike, write_atomically


class Status(StrEnum):
    """Why a run ended."""

    CERTIFIED = "certified"  # gap_bound <= epsilon
    REFUTED = "refuted"  # the policy given, or every policy of the concept, misses epsilon
    UNDECIDED = "undecided"  # the gap is so near epsilon that telling would take too long
    BUDGET = "budget"  # the calls, or a log's matches, ran out
    INTERRUPTED = "interrupted"  # by Ctrl-C
    FAILED = "failed"  # the simulator raised, or gave rewards that cannot be used
    RUNNING = "running"  # not ended: the result was taken along the way


class DeviationGain(NamedTuple):
    """What a player would gain by one deviation: an estimate and an interval."""

    player: int
    deviation: str
    gain: float
    lower: float
    upper: float


class Rank(NamedTuple):
    """An agent's mean reward against the policy's mixture: an estimate and an interval."""

    agent: str
    score: float
    lower: float
    upper: float


class NextMatch(NamedTuple):
    """A pairing worth playing: its actions, its matches so far, and about how many it lacks."""

    actions: tuple[str, ...]
    played: int
    more: int


class LogSummary(NamedTuple):
    """The size of a log: its rows, the pairings that could meet, and those that never did."""

    rows: int
    pairings: int
    unmet: int


class Progress(NamedTuple):
    """Where a run stands. `calls_left` is a forecast, or None while there is none."""

    calls: int
    gap_bound: float
    epsilon: float
    calls_left: int | None


@dataclass(frozen=True, eq=False)
class Result:
    """What `learn` and `certify` return.

    With probability at least 1 - delta, all the bounds and intervals here hold together.
    A bound that the samples cannot give is infinite.

    Attributes:
        concept: The concept's name.
        policy: What to play.
        certified: Whether `gap_bound <= epsilon`.
        status: Why the run ended.
        gap_bound: The policy's true gap is at most this.
        gap_lower_bound: The policy's true gap is at least this.
        epsilon: The gap aimed for.
        delta: The chance allowed for a wrong bound.
        calls: The simulator calls made, or a log's matches, of which a group counts as one.
        calls_left: A forecast of the further calls that a verdict would take, if there is one.
        seed: Repeats the run.
        players: The players' names.
        values: (K,), an estimate of each player's mean reward under the policy.
        value_intervals: (K, 2), bounds on those.
        player_gap_intervals: (K, 2), bounds on each player's best gain from deviating.
        deviation_gains: The gain of each deviation.
        assumptions: What the bounds rest on, in plain words.
        history: (calls, gap_bound) each time the bound fell.
        simulator_version: The game's `version`.
        reason: Why there is no certificate, where `status` alone does not say.
        effort: Where the samples went.
        log: The size of the log, if the result came from one.
        ranking: For a symmetric log, the agents by their score against the policy, best first.
        next_matches: For a log without a verdict, the pairings most worth playing, in that order.
        store_note: Says if the verdict was taken from a store, and what was checked there.
    """

    _format: ClassVar[str] = RESULT_FORMAT

    concept: str
    policy: Policy
    certified: bool
    status: Status
    gap_bound: float
    gap_lower_bound: float
    epsilon: float
    delta: float
    calls: int
    calls_left: int | None = field(repr=False)
    seed: int = field(repr=False)
    players: tuple[str, ...] = field(repr=False)
    values: Floats = field(repr=False)
    value_intervals: Floats = field(repr=False)
    player_gap_intervals: Floats = field(repr=False)
    deviation_gains: tuple[DeviationGain, ...] = field(repr=False)
    assumptions: tuple[str, ...] = field(repr=False)
    history: tuple[tuple[int, float], ...] = field(repr=False)
    simulator_version: str | None = field(repr=False)
    reason: str | None = field(default=None, repr=False)
    effort: Effort | None = field(default=None, repr=False)
    log: LogSummary | None = field(default=None, repr=False)
    ranking: tuple[Rank, ...] = field(default=(), repr=False)
    next_matches: tuple[NextMatch, ...] = field(default=(), repr=False)
    store_note: str | None = None

    def without_bounds(self) -> Self:
        """The same estimates with no guarantee, for when the samples contradict an assumption."""
        anything = np.tile([-math.inf, math.inf], (len(self.players), 1))
        return replace(
            self,
            certified=False,
            status=Status.FAILED,
            gap_bound=math.inf,
            gap_lower_bound=0.0,
            calls_left=None,
            value_intervals=anything,
            player_gap_intervals=np.maximum(anything, 0.0),
            deviation_gains=tuple(
                gain._replace(lower=-math.inf, upper=math.inf) for gain in self.deviation_gains
            ),
            history=(),
            reason=None,
        )

    def save(self, path: PathLike) -> None:
        """Write the result as JSON, for `load`. A failed save leaves an existing file as it was."""
        write_atomically(path, to_json(self))

    def _repr_html_(self) -> str:
        from equiprobe.reports.page import notebook_html

        return notebook_html(self)
