"""A source of policies to try, given the model, and the two simplest."""

from abc import ABC, abstractmethod

import numpy as np

from equiprobe.core.arrays import Bools
from equiprobe.core.policies import Policy, ProductPolicy
from equiprobe.families.table.certificate.cells import CellBounds
from equiprobe.families.table.certificate.claims import Claim
from equiprobe.families.table.certificate.ledger import Standing
from equiprobe.families.table.claims import Gaps
from equiprobe.families.table.evidence import gap_interval
from equiprobe.families.table.ladder import Ladder
from equiprobe.families.table.model import Model
from equiprobe.solvers import pure_gaps

# Payoffs are raised by this many standard errors, which draws a search to what it knows least.
HOPE = 1.0


class Search(ABC):
    """Proposes policies of one kind.

    Attributes:
        steers: Whether an audit may go on improving the policy, rather than freeze it.
        may_fail: Whether the game may have no equilibrium of this kind.
        is_confined: Whether the game is too large for the search to try every such policy.
    """

    steers = False
    may_fail = False
    is_confined = False

    def __init__(self, gaps: Gaps, epsilon: float) -> None:
        self._gaps = gaps
        self._game = gaps.game
        self._epsilon = epsilon

    def aim_at(self, epsilon: float) -> None:
        """Seek another gap from now on."""
        self._epsilon = epsilon

    @abstractmethod
    def propose(self, model: Model) -> Policy:
        """A policy that looks near equilibrium and cheap to certify."""

    def steer(
        self, claim: Claim, model: Model, policy: Policy, standing: Standing, horizon: float
    ) -> Policy:
        """What to add to an audit's average `policy`, to even out its luck over some weight."""
        return policy

    def rule_out(self, bounds: CellBounds, model: Model) -> tuple[float, Bools]:
        """A gap that no policy of this kind can beat, and the cells that could raise it."""
        return 0.0, np.ones(self._game.actions.cell_count, dtype=bool)


class GivenPolicy(Search):
    """The user's own policy."""

    def __init__(self, gaps: Gaps, epsilon: float, policy: Policy) -> None:
        super().__init__(gaps, epsilon)
        self._policy = policy

    def propose(self, model: Model) -> Policy:
        return self._policy

    def rule_out(self, bounds: CellBounds, model: Model) -> tuple[float, Bools]:
        forms = self._gaps.forms(self._policy)
        lower, _ = gap_interval(forms.claim, forms.intervals(bounds))
        return lower, np.zeros(self._game.actions.cell_count, dtype=bool)


class PureSearch(Search):
    """The profile whose players are kept there most firmly."""

    may_fail = True

    def propose(self, model: Model) -> Policy:
        payoffs = model.hopeful(HOPE)
        cell = Ladder.for_game(payoffs, self._epsilon).cheapest_cell(payoffs)
        return ProductPolicy.pure(cell, self._game.actions)

    def rule_out(self, bounds: CellBounds, model: Model) -> tuple[float, Bools]:
        gaps = pure_gaps(bounds.lower, before=bounds.upper)
        alive = gaps <= self._epsilon
        wanted = alive.copy()
        for player, table in enumerate(model.means):
            best_reply = table == table.max(axis=player, keepdims=True)
            wanted |= best_reply & alive.any(axis=player, keepdims=True)
        return float(gaps.min()), wanted.ravel()
