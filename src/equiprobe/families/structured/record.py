"""The best that a run has proved so far, and the findings that it makes."""

import math
from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.results import DeviationGain, Status
from equiprobe.core.sampled import SampledGame
from equiprobe.engine.method import verdict_of
from equiprobe.families.structured.audit import Audit
from equiprobe.families.structured.certificate.arm_ledger import ArmAccount
from equiprobe.families.structured.certificate.arms import Slot
from equiprobe.families.structured.lottery import Lottery
from equiprobe.families.structured.structure import Model

# A slot may have millions of deviations, so a result lists only the most tempting.
LISTED_PER_SLOT = 20


class Estimates(NamedTuple):
    """A policy's figures, under the names of a `Result`."""

    values: Floats
    value_intervals: Floats
    player_gap_intervals: Floats
    deviation_gains: tuple[DeviationGain, ...]


class Record:
    """Keeps the policy with the lowest bound.

    Args:
        given: Whether every audit is of this one policy, so that all their lower bounds count.
    """

    def __init__(self, game: SampledGame, policy: Lottery, given: bool) -> None:
        self._game, self._given = game, given
        # One tuple, so that Ctrl-C cannot part a bound from its policy.
        self.best: tuple[float, Lottery, ArmAccount | None] = math.inf, policy, None
        self.history: list[tuple[int, float]] = []
        self._lower_bound = 0.0

    @property
    def bound(self) -> float:
        """The best policy's gap is at most this. Nobody gains more than their range."""
        return min(self.best[0], float(np.diff(self._game.limits).sum()))

    def verdict(self, epsilon: float) -> Status | None:
        """Why no more samples are needed, if that is so."""
        return verdict_of(self._lower_bound, self.bound, epsilon)

    def note(self, audit: Audit, calls: int) -> None:
        """Take an audit's account, as it stands after a round."""
        account = audit.account
        if audit.refuting:
            self._lower_bound = max(self._lower_bound, account.reversed_bound())
            return
        if self._given:
            self._lower_bound = max(self._lower_bound, account.overall_intervals()[-1, 0])
        if (bound := account.bound()) < self.best[0]:
            self.best = bound, audit.policy, account
            self.history.append((calls, self.bound))

    def history_down_to(self, floor: float) -> list[tuple[int, float]]:
        """The history, as it would be if no bound could fall below a floor."""
        above = [entry for entry in self.history if entry[1] >= floor]
        return above + [(calls, floor) for calls, _ in self.history[len(above) :][:1]]

    def lower_bound(self) -> float:
        """The best policy's gap is at least this."""
        account = self.best[2]
        own = 0.0 if account is None else account.overall_intervals()[-1, 0]
        return float(min(max(self._lower_bound, own), self.bound))

    def estimates(self, policy: Lottery, model: Model | None) -> Estimates:
        """The figures of the best policy or, if no audit has spoken, of this one."""
        bound, account = self.bound, self.best[2]
        count, intervals = len(self._game.players), self._game.limits
        gaps = np.tile([0.0, bound], (count, 1))
        values = (
            np.full(count, np.nan) if model is None else policy.chances @ model.means(policy.rows)
        )
        if account is None or model is None:
            return Estimates(np.clip(values, *intervals.T), intervals.copy(), gaps, ())
        intervals = np.clip(account.overall_intervals()[:-1], intervals[:, :1], intervals[:, 1:])
        gains: list[DeviationGain] = []
        gaps[:] = 0
        for slot, ends in zip(account.slots, account.option_intervals(), strict=True):
            ends[~slot.moving] = 0
            gaps[slot.player] += ends[: slot.exact, 0].max(initial=0), ends[:, 1].max(initial=0)
            gains += _most_tempting(slot, ends, model)
        values = np.clip(values, *intervals.T)
        return Estimates(values, intervals, np.minimum(gaps, bound), tuple(gains))


def _most_tempting(slot: Slot, ends: Floats, model: Model) -> list[DeviationGain]:
    gains = np.clip(slot.gains(model.means(slot.profiles)[:, slot.player]), *ends.T)[: slot.exact]
    return [
        DeviationGain(
            slot.player, slot.describe(option), float(gains[option]), *ends[option].tolist()
        )
        for option in np.argsort(-gains, kind="stable")[:LISTED_PER_SLOT].tolist()
    ]
