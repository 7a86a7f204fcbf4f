"""One audit: episodes under a fixed plan, looked at after counts that were fixed with it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Ints
from equiprobe.families.markov.certificate.atlas import Places
from equiprobe.families.markov.certificate.audit import Look, bound_level
from equiprobe.families.markov.certificate.steps import Steps, merged_layers
from equiprobe.families.markov.design import STAKE_GROWTH, Design, Designer
from equiprobe.families.markov.episodes import EpisodePlan
from equiprobe.families.markov.policy import numbered
from equiprobe.families.markov.roles import split_plan
from equiprobe.families.markov.statements import Case

# Its multiples, less their whole parts, spread evenly over [0, 1) in every stretch.
GOLDEN_RATIO = (5**0.5 - 1) / 2


class Stop(NamedTuple):
    """A count of episodes at which the audit is looked at, and the delta that the look spends."""

    episodes: int
    delta: float


class Evidence(NamedTuple):
    """What one look showed: a bound on its statement."""

    case: Case
    design: Design
    stop: Stop
    look: Look
    bound: float


class Audit:
    """Collects the audit's own steps, apart from all others.

    Attributes:
        stops: The looks still to come.
        target: The bound that it aims at; None if it only explores.
        refutes: Whether it bounds minus some gains, rather than the gap.
        plans: The ways to play its episodes.
        planned: The episodes asked for so far.
    """

    def __init__(
        self,
        case: Case,
        designer: Designer,
        design: Design,
        stops: Sequence[Stop],
        target: float | None,
    ) -> None:
        self.case, self.stops, self._wagers = case, list(stops), designer.wagers()
        self.target, self.refutes = target, designer.statement is not case.gap
        self.planned = self.absorbed = 0
        self._design = design
        self._steps: list[Steps] = []
        rows = [numbered(model.places.situations) for model in case.models[1:]]
        shape = tuple(mask.shape[1] for mask in case.models[0].places.legal)
        # Splitting a plan relies on the model, which is still rough while exploring.
        whole = np.ones(1), [design.plan]
        self._shares, plans = whole if target is None else split_plan(design.plan, case)
        self.plans = [EpisodePlan(rows, plan[1:], shape) for plan in plans]

    def deal(self, size: int) -> Ints:
        """Which plan each of the next episodes follows. It depends on nothing that they show."""
        draws = (self.planned + np.arange(size)) * GOLDEN_RATIO % 1
        self.planned += size
        return self._shares.cumsum()[:-1].searchsorted(draws)

    def absorb(self, steps: list[Steps], places: Sequence[Places]) -> Evidence | None:
        """Take the next episodes' steps. If they complete a look, what it shows."""
        self._steps = merged_layers(self._steps, steps, keep_rewards=True)
        self.absorbed += len(steps[0].cells)
        if self.absorbed < self.stops[0].episodes:
            return None
        stop, look = self.stops.pop(0), Look(places, self._steps)
        scale = (stop.episodes / self._design.episodes) ** STAKE_GROWTH
        design = self._design._replace(episodes=stop.episodes, stake=scale * self._design.stake)
        bound = look.bound(self._wagers, design.stake, bound_level(stop.delta))
        return Evidence(self.case, design, stop, look, bound)
