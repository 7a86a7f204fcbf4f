"""For a deterministic simulator: read only the payoffs that the policy's gap depends on."""

from collections.abc import Sequence

import numpy as np

from equiprobe.core.policies import Policy
from equiprobe.core.results import Status
from equiprobe.engine.family import NO_CALLS, Batch
from equiprobe.engine.run import Run
from equiprobe.families.table.certificate.audit import Gaps, Proof
from equiprobe.families.table.certificate.checks import check_declarations
from equiprobe.families.table.family import TableFamily
from equiprobe.families.table.model import Model, tabulated
from equiprobe.families.table.searches import Search

# This many calls are made again, to see that the simulator is deterministic,
# and as many with the seats swapped, if it is said to be symmetric.
REPLAYS = 8


class ExactTable(TableFamily):
    """Finds or judges a policy with bounds that are certain."""

    def __init__(self, gaps: Gaps, run: Run[Proof], searches: Sequence[Search]) -> None:
        super().__init__(gaps, run, searches)
        self.is_checking, earlier = True, run.goal.past.samples
        # Payoffs that earlier legs of a store have read are known for good.
        cells, rewards, _ = tabulated(self.game, earlier)
        if len(cells):
            self.tally.add(cells, rewards)
            check_declarations(self.game, self.tally, cells, rewards)
        self._is_replayed = len(cells) > 0 and any(sample.calls > 1 for sample in earlier)

    def aim_changed(self) -> None:
        super().aim_changed()
        self.is_checking = True

    def survey(self) -> Batch:
        if self.run.absorbed < self.run.planned:
            return NO_CALLS
        model, bounds = self.fit(), self.cell_bounds()
        policies = (search.propose(model) for search in self.searches)
        self.latest = policy = min(policies, key=lambda each: self._effort(each, model))
        cells = self.unseen(self.bound_by_cells(policy, bounds), model)
        wanted = self.rule_out(bounds, model)
        if not len(cells) and wanted.any():
            unseen = self.counts() == 0
            cells = np.flatnonzero(unseen & wanted if (unseen & wanted).any() else unseen)
        # A deterministic game can always be read until the bounds meet.
        if len(cells) and self.run.finding in (None, Status.UNDECIDED):
            return self.fill(cells)
        # With every payoff read, only the solver's rounding can keep a bound above epsilon.
        self.is_checking, self.dead_end = False, (Status.UNDECIDED, None)
        return NO_CALLS if self._is_replayed else self._replay()

    def _effort(self, policy: Policy, model: Model) -> tuple[float, int]:
        """Prefer a policy whose gap looks well within epsilon, then one with little to read."""
        functionals = self.gaps.functionals(policy)
        gains = functionals.evaluate(model.means)[: len(functionals.estimand.options)]
        gap = float(functionals.estimand.slot_maxima(gains).sum())
        return max(gap, self.run.epsilon / 2), len(self.unseen(functionals, model))

    def _replay(self) -> Batch:
        self._is_replayed, proof = True, self.run.best.proof
        assert proof is not None
        seen = self.run.rng.permutation(np.flatnonzero(self.tally.counts))
        seen = seen[np.argsort(-proof.policy.to_array().ravel()[seen], kind="stable")]
        cells = np.resize(seen, REPLAYS * bool(len(seen)))
        if self.game.symmetric:
            mirrors = self.game.actions.mirrored(seen)
            cells = np.append(cells, mirrors[mirrors != seen][:REPLAYS])
        return self.send_as_seated(cells[: int(min(len(cells), self.run.budget_left))])
