"""For a deterministic simulator: read only the payoffs that the policy's gap depends on."""

from collections.abc import Sequence

import numpy as np

from equiprobe.core.arrays import Ints
from equiprobe.core.declarations import check_declarations
from equiprobe.core.policies import Policy
from equiprobe.core.results import Status
from equiprobe.engine.method import Goal
from equiprobe.families.table.base import NO_CELLS, TableMethod
from equiprobe.families.table.claims import Gaps
from equiprobe.families.table.hints import tabulated
from equiprobe.families.table.model import Model
from equiprobe.families.table.search import Search

# This many profiles are played a second time, to see that the simulator is deterministic,
# and as many with the seats swapped, if it is said to be symmetric.
REPLAYS = 8


class ExactMethod(TableMethod):
    """Finds or judges a policy with bounds that are certain."""

    def __init__(self, gaps: Gaps, goal: Goal, purpose: int, searches: Sequence[Search]) -> None:
        super().__init__(gaps, goal, purpose, searches)
        self._replayed = False
        # Payoffs that earlier legs of a store have read are known for good.
        cells, rewards, _ = tabulated(self._game, goal.past.samples)
        if len(cells):
            self._samples.tally.add(cells, rewards)
            check_declarations(self._game, self._samples.tally, cells, rewards)
        self._checked = len(cells) > 0 and any(sample.calls > 1 for sample in goal.past.samples)

    @property
    def verdict(self) -> Status | None:
        # With every payoff read, only the solver's rounding can keep a bound above epsilon.
        return (self._record.verdict or Status.UNDECIDED) if self._replayed else None

    def aim_at(self, epsilon: float) -> None:
        super().aim_at(epsilon)
        self._checked, self._replayed = self._checked or self._replayed, False

    def _next_round(self) -> Ints:
        if self._samples.absorbed < self._samples.planned:
            return NO_CELLS
        model, bounds = self._model(), self._cell_bounds()
        policies = (search.propose(model) for search in self._searches)
        self._record.latest = policy = min(policies, key=lambda each: self._effort(each, model))
        cells = self._unseen(self._bound_by_cells(policy, bounds), model)
        wanted = self._rule_out(bounds, model)
        if not len(cells) and wanted.any():
            unseen = self._samples.counts() == 0
            cells = np.flatnonzero(unseen & wanted if (unseen & wanted).any() else unseen)
        return self._fill(cells) if len(cells) and not self._record.verdict else self._replay()

    def _effort(self, policy: Policy, model: Model) -> tuple[float, int]:
        """Prefer a policy whose gap looks well within epsilon, then one with little to read."""
        forms = self._gaps.forms(policy)
        gains = forms.evaluate(model.means)[: len(forms.claim.options)]
        gap = float(forms.claim.slot_maxima(gains).sum())
        return max(gap, self._goal.epsilon / 2), len(self._unseen(forms, model))

    def _replay(self) -> Ints:
        self._replayed = True
        if self._checked:
            return NO_CELLS
        seen = self._rng.permutation(np.flatnonzero(self._samples.tally.counts))
        played = self._record.best.policy.to_array().ravel()[seen]
        seen = seen[np.argsort(-played, kind="stable")]
        cells = seen[:REPLAYS]
        if self._game.symmetric:
            mirrors = self._game.actions.mirrored(seen)
            cells = np.append(cells, mirrors[mirrors != seen][:REPLAYS])
        return self._samples.send(cells[: self._most], draw_seats=False)
