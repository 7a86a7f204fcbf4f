"""One audit: episodes under a fixed plan, looked at after counts that were fixed with it."""

from collections.abc import Sequence
from typing import NamedTuple

from equiprobe.certificates.markov.atlas import Places
from equiprobe.certificates.markov.audit import Look, bound_level
from equiprobe.certificates.markov.steps import Steps, merged_layers
from equiprobe.games.episodes import EpisodePlan
from equiprobe.games.markov_policy import numbered
from equiprobe.learners.markov.design import STAKE_GROWTH, Design, Designer
from equiprobe.learners.markov.statements import Case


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
        self.plan = EpisodePlan(rows, design.plan[1:], shape)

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
