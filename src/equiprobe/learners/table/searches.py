"""Sources of policies to try, given the model. The cheapest to certify wins."""

from abc import ABC, abstractmethod

import numpy as np

from equiprobe.arrays import Bools, Floats
from equiprobe.certificates import CellBounds, Claim, Standing
from equiprobe.concepts import PolicySpace, action_values
from equiprobe.errors import NoEquilibriumError
from equiprobe.games import JointPolicy, Policy, ProductPolicy
from equiprobe.learners.table.claims import Gaps
from equiprobe.learners.table.evidence import gap_interval
from equiprobe.learners.table.joint_steering import cheapest_joint, least_joint_gap
from equiprobe.learners.table.ladder import Ladder
from equiprobe.learners.table.model import Model
from equiprobe.learners.table.product_steering import cheapest_mixtures
from equiprobe.solvers import nash_equilibrium, pure_gaps

# Correlated concepts also try a Nash equilibrium, in tables where that is quick to find.
QUICK_NASH_CELLS = {1: np.inf, 2: 10_000, 3: 216}
# Payoffs are raised by this many standard errors, which draws a search to what it knows least.
HOPE = 1.0
# Outside constant-sum games, steering trusts its linear model only for changes this small.
TRUST_RADIUS = 0.2
# An even spread covers at most this many profiles, since planning takes time for each.
EVEN_PROFILES = 4096
EVEN_PASSES = 4
EVEN_STANDARD_ERRORS = 2.0


class Search(ABC):
    """Proposes policies of one kind.

    Attributes:
        steers: Whether an audit may go on improving the policy, rather than freeze it.
        may_fail: Whether the game may have no equilibrium of this kind.
    """

    steers = False
    may_fail = False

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


class NashSearch(Search):
    """A Nash equilibrium of the model, near the last one; a symmetric one if the game is."""

    steers = True

    def __init__(self, gaps: Gaps, epsilon: float) -> None:
        super().__init__(gaps, epsilon)
        self._mixtures = [np.full(count, 1 / count) for count in self._game.actions.shape]
        self._start: list[Floats] | None = None

    def propose(self, model: Model) -> Policy:
        payoffs = model.hopeful(0.0 if self._game.opposed else HOPE / 2)
        if self._game.symmetric and not self._game.opposed:
            # If the second player only wants to imitate, their mixture is a best reply to itself.
            payoffs[1] = np.eye(len(payoffs[1]))
        try:
            self._start = nash_equilibrium(payoffs, self._start)
            self._mixtures = self._start[1:] * 2 if self._game.symmetric else self._start
        except NoEquilibriumError:
            self._start = None  # more samples will change the model
        return ProductPolicy(self._mixtures, self._game.actions)

    def steer(
        self, claim: Claim, model: Model, policy: Policy, standing: Standing, horizon: float
    ) -> Policy:
        radius = 1.0 if self._game.opposed else TRUST_RADIUS
        offsets = standing.options / horizon
        mixtures = cheapest_mixtures(claim, model.means, policy.marginals(), offsets, radius)
        return ProductPolicy(mixtures, self._game.actions)


class SteeredPureSearch(NashSearch):
    """The firmest profile, as a start from which an audit may begin to mix."""

    def propose(self, model: Model) -> Policy:
        return PureSearch(self._gaps, self._epsilon).propose(model)


class EvenSearch(Search):
    """Each player spreads evenly over the actions that look about as good as their best.

    Among near ties this beats any vertex of a linear program: errors of the model average out,
    and every call informs all the players' deviations at once.
    """

    def propose(self, model: Model) -> Policy:
        mixtures = [np.full(count, 1 / count) for count in self._game.actions.shape]
        widest = int(EVEN_PROFILES ** (1 / len(mixtures)) + 1e-9)
        for _ in range(EVEN_PASSES):
            for player, (table, doubts) in enumerate(zip(model.means, model.doubts, strict=True)):
                values = action_values(table, mixtures, [player])
                error = np.sqrt(action_values(doubts**2, [mix**2 for mix in mixtures], [player]))
                behind = values.max() - values - EVEN_STANDARD_ERRORS * error
                # Dropping only the worse half at a time keeps actions that improve as others go.
                limit = max(
                    self._epsilon / len(mixtures) / 2, np.median(behind[mixtures[player] > 0])
                )
                kept = np.argsort(behind)[: min(np.count_nonzero(behind <= limit), widest)]
                mixtures[player] = np.bincount(kept, minlength=len(behind)) / len(kept)
        return ProductPolicy(
            mixtures[:1] * 2 if self._game.symmetric else mixtures, self._game.actions
        )


class JointSearch(Search):
    """The distribution over profiles whose deviations lose by the widest margins."""

    def __init__(self, gaps: Gaps, epsilon: float) -> None:
        super().__init__(gaps, epsilon)
        self._deviations = gaps.deviations
        self._joint = ProductPolicy.pure(0, self._game.actions).to_array()
        self.may_fail = not self._deviations.unilateral
        # Covering every deviation is too dear where each recommendation has a slot of its own.
        self.steers = len(self._deviations.slot_player) == len(self._game.actions)

    def propose(self, model: Model) -> Policy:
        return self._solve(model.hopeful(HOPE), None)

    def steer(
        self, claim: Claim, model: Model, policy: Policy, standing: Standing, horizon: float
    ) -> Policy:
        resting = standing.options[claim.stays]
        allowed = self._epsilon * (standing.weight + horizon) - standing.constant
        offsets = standing.options - resting[claim.slot] + max(resting.sum() - allowed, 0)
        return self._solve(model.means, offsets / horizon)

    def rule_out(self, bounds: CellBounds, model: Model) -> tuple[float, Bools]:
        return least_joint_gap(self._deviations, bounds), super().rule_out(bounds, model)[1]

    def _solve(self, payoffs: Floats, offsets: Floats | None) -> Policy:
        self._joint = cheapest_joint(self._deviations, payoffs, self._epsilon, self._joint, offsets)
        return JointPolicy(self._joint, self._game.actions)


def searches_for(gaps: Gaps, epsilon: float) -> list[Search]:
    """The searches that suit a concept. The first covers all of its policies' space."""
    game, concept = gaps.game, gaps.concept
    kinds: list[type[Search]]
    if concept.space is PolicySpace.PURE:
        kinds = [PureSearch]
    elif not concept.is_nash_on_products:
        kinds = [JointSearch]
    elif game.opposed:
        kinds = [NashSearch, EvenSearch]  # a mediator has nothing to offer here
    elif concept.space is PolicySpace.PRODUCT:
        kinds = [NashSearch, SteeredPureSearch, EvenSearch]
    else:
        quick = game.actions.cell_count <= QUICK_NASH_CELLS.get(len(game.actions), 0)
        kinds = [JointSearch, NashSearch if quick else PureSearch, EvenSearch]
    return [kind(gaps, epsilon) for kind in kinds]
