"""CCE and CE: the players learn, and the average of what they played is certified as they go."""

import math
from functools import partial

from equiprobe.engine.method import Goal
from equiprobe.families.many_players.average import Average
from equiprobe.families.many_players.base import Script
from equiprobe.families.many_players.certificate.wagers import Sightings, Wager
from equiprobe.families.many_players.dynamics import Dynamics
from equiprobe.families.many_players.trials import Trials

# An audit is tuned to this many calls per action, over the squared epsilon per player. Its smallest
# bet is then this share of epsilon per player and action. It gives way to a new one if it has run
# this many times too long for that bet.
HORIZON, LEAST_RATE, OVERRUN = 2.0, 0.1, 30
# It is kept even then if its forecast is within this many times the calls so far.
NEARLY = 3
# A bound falls as about this power of the calls.
DECAY = 0.55
# A shortcut gets this share of the calls so far, and at most this share of those still to come.
SHORTCUT_SHARE, SHORTCUT_RISK = 1 / 2, 1 / 60


class CorrelatedSearch(Trials):
    """Every call both teaches and certifies.

    With `shortcuts`, a long run also tries a pure Nash equilibrium now and then. That is a
    correlated equilibrium too, and may be far cheaper to certify.
    """

    def __init__(self, dynamics: Dynamics, concept: str, goal: Goal, shortcuts: bool) -> None:
        super().__init__(dynamics, concept, goal)
        self._learning = 0
        self._shortcut_at = 8 * int(self._arms.legal.sum()) if shortcuts else math.inf
        self._bound = math.inf

    @property
    def _needed(self) -> float | None:
        """A forecast of all the calls that the learning takes."""
        # Until the bound is well under the range, it says little of the noise.
        if self._bound >= self._arms.widths.sum() / 2:
            return None
        return float(
            self._dynamics.calls * min(self._bound / self._goal.epsilon, 1e9) ** (1 / DECAY)
        )

    def _script(self) -> Script:
        dynamics, width = self._dynamics, self._arms.width
        dynamics.warm_start(*self._warm)
        horizon = HORIZON * width / self._each**2
        while True:
            least_rate = (
                LEAST_RATE * math.sqrt(HORIZON / width / horizon) / dynamics.weight(horizon)
            )
            average = Average(dynamics.arms, self._goal.spending.spend_on_audit(), least_rate)
            horizon *= OVERRUN
            while self._learning < horizon or (self._needed or math.inf) < NEARLY * self._learning:
                yield from self._block(average)

    def _block(self, average: Average) -> Script:
        """Hold one policy for some calls."""
        wager = self._dynamics.wager(self._learning)
        stop = self._learning + self._dynamics.block(self._learning)
        while self._learning < stop:
            if self._needed is not None:
                self.calls_left = max(round(self._needed) - self._learning, 0)
            step = self._bet(wager, stop - self._learning, partial(self._take_average, average))
            self._learning += len(step.indices)
            yield step
        if self._learning >= self._shortcut_at:
            self._shortcut_at *= 2
            ahead = min(self._needed or math.inf, self._budget_left)
            calls = min(SHORTCUT_SHARE * self._learning, SHORTCUT_RISK * ahead)
            # Trials that do not grow would only repeat each other.
            if calls >= self._learning / 8:
                yield from self._try_profile(wager.components[0], int(calls))

    def _take_average(self, average: Average, wager: Wager, seen: Sightings) -> None:
        self._dynamics.update(wager, seen)
        evidence = average.take(wager, seen)
        self._note(evidence)
        self._bound = evidence.gap_bound
