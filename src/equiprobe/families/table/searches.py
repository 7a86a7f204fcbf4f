"""Searches for a policy that the model finds near equilibrium, and cheap to certify."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from equiprobe.arrays import Bools, Floats, Ints, sum_by
from equiprobe.confidence.betting import ConfidenceSequence
from equiprobe.core.concepts import PolicySpace, action_values
from equiprobe.core.errors import NoEquilibriumError
from equiprobe.core.policies import JointPolicy, Policy, ProductPolicy
from equiprobe.core.sampled import SampledGame
from equiprobe.families.table.certificate.audit import Gaps
from equiprobe.families.table.certificate.cells import CellBounds
from equiprobe.families.table.certificate.estimand import Estimand
from equiprobe.families.table.joint import MarginCost, cheapest_joint
from equiprobe.families.table.model import Model
from equiprobe.families.table.steering import cheapest_mixtures
from equiprobe.solvers import nash_equilibrium, pure_gaps
from equiprobe.solvers.scaling import as_mixture

# Payoffs are raised by this many standard errors, which draws a search to what it knows least.
OPTIMISM = 1.0
# By the number of players, the largest table in which a Nash equilibrium is quick to find.
QUICK_NASH_CELLS = {1: np.inf, 2: 10_000, 3: 216}
# Other equilibria are sought from this many profiles, in turn.
STARTING_CELLS = 12
# With more than two players that is slow, so only one proposal in this many does it.
SLOW_START_EVERY = 3
# An even spread covers at most this many profiles, since planning takes time for each.
EVEN_PROFILES = 4096
EVEN_PASSES = 4
EVEN_STANDARD_ERRORS = 2.0
# The searches keep a product policy's `plan_size` within this, so that planning takes seconds.
MAX_PLAN_SIZE = 2_000_000
# In a larger table a proposal solves this many subgames, each among the best replies to the last.
SUBGAME_PASSES = 2
# The solver gets about a second. If that is too little, the last mixtures stand.
SOLVER_WORK = 1e9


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
        self,
        estimand: Estimand,
        model: Model,
        policy: Policy,
        sequence: ConfidenceSequence,
        horizon: float,
    ) -> Policy:
        """What to add to an audit's average `policy`, to even out its luck over some weight."""
        return policy

    def unsettled(self, bounds: CellBounds, model: Model) -> Bools:
        """The cells whose samples could show that there is no equilibrium of this kind."""
        return np.ones(self._game.actions.cell_count, dtype=bool)


class GivenPolicy(Search):
    """The user's own policy."""

    def __init__(self, gaps: Gaps, epsilon: float, policy: Policy) -> None:
        super().__init__(gaps, epsilon)
        self._policy = policy

    def propose(self, model: Model) -> Policy:
        return self._policy

    def unsettled(self, bounds: CellBounds, model: Model) -> Bools:
        return np.zeros(self._game.actions.cell_count, dtype=bool)


class PureSearch(Search):
    """The profile whose players are kept there most firmly."""

    may_fail = True

    def propose(self, model: Model) -> Policy:
        payoffs = model.optimistic(OPTIMISM)
        cell = MarginCost.for_game(payoffs, self._epsilon).cheapest_cell(payoffs)
        return ProductPolicy.pure(cell, self._game.actions)

    def unsettled(self, bounds: CellBounds, model: Model) -> Bools:
        alive = pure_gaps(bounds.lower, before=bounds.upper) <= self._epsilon
        wanted = alive.copy()
        for player, table in enumerate(model.means):
            best_reply = table == table.max(axis=player, keepdims=True)
            wanted |= best_reply & alive.any(axis=player, keepdims=True)
        cells: Bools = wanted.ravel()
        return cells


def plan_size(shape: Sequence[int], supports: Sequence[int]) -> int:
    """About the numbers in the plan for a product policy whose players use this many actions."""
    players, played = len(shape), math.prod(supports)
    reached = sum(
        played // used * (count - used) for count, used in zip(shape, supports, strict=True)
    )
    return players * (players * played + reached)


def nash_is_quick(game: SampledGame) -> bool:
    """Whether a Nash equilibrium can be found in every round."""
    return game.actions.cell_count <= QUICK_NASH_CELLS.get(len(game.actions), 0)


class ProductSearch(Search):
    """A search whose policy is where an audit starts from."""

    def __init__(self, gaps: Gaps, epsilon: float) -> None:
        super().__init__(gaps, epsilon)
        self._shape = self._game.actions.shape
        self._is_large = plan_size(self._shape, self._shape) > MAX_PLAN_SIZE
        self.steers = not self._is_large  # steering may come to play every profile

    def steer(
        self,
        estimand: Estimand,
        model: Model,
        policy: Policy,
        sequence: ConfidenceSequence,
        horizon: float,
    ) -> Policy:
        current, linear = policy.marginals(), self._game.opposed
        mixtures = cheapest_mixtures(estimand, model, current, sequence, horizon, linear)
        return ProductPolicy(mixtures, self._game.actions)


class NashSearch(ProductSearch):
    """The Nash equilibrium of the model with the fewest ties; a symmetric one if the game is."""

    def __init__(self, gaps: Gaps, epsilon: float) -> None:
        super().__init__(gaps, epsilon)
        self._mixtures = [np.full(count, 1 / count) for count in self._shape]
        self._start: list[Floats] | None = None
        self._proposals = 0
        if self._is_large:
            self._mixtures = ProductPolicy.pure(0, self._game.actions).marginals()
            self.is_confined = True

    def propose(self, model: Model) -> Policy:
        payoffs = model.optimistic(0.0 if self._game.opposed else OPTIMISM / 2)
        if self._game.symmetric and not self._game.opposed:
            # If the second player only wants to imitate, their mixture is a best reply to itself.
            payoffs[1] = np.eye(len(payoffs[1]))
        self._proposals += 1
        for _ in range(SUBGAME_PASSES if self._is_large else 1):
            self._solve(payoffs)
        return ProductPolicy(self._mixtures, self._game.actions)

    def _solve(self, payoffs: Floats) -> None:
        found = []
        for start in self._starts(payoffs):
            with suppress(NoEquilibriumError):  # more samples will change the model
                found.append(self._equilibrium(payoffs, start))
        self._start = min(found, key=lambda each: self._ties(payoffs, each), default=None)
        if self._start is not None:
            self._mixtures = self._start[1:] * 2 if self._game.symmetric else self._start

    def _equilibrium(self, payoffs: Floats, start: list[Floats] | None) -> list[Floats]:
        """An equilibrium of the table or, as in a double oracle, of its most promising part."""
        if not self._is_large:
            return nash_equilibrium(payoffs, start, SOLVER_WORK)
        kept = self._promising_actions(payoffs)
        if start is not None:
            start = [as_mixture(own[actions]) for own, actions in zip(start, kept, strict=True)]
        subgame = payoffs[np.ix_(np.arange(len(kept)), *kept)]
        mixtures = nash_equilibrium(subgame, start, SOLVER_WORK / SUBGAME_PASSES)
        return list(map(sum_by, kept, mixtures, self._shape))

    def _promising_actions(self, payoffs: Floats) -> list[Ints]:
        """Best replies to the last mixtures, then the actions in use, then the next best."""
        regrets = _regrets(payoffs, self._mixtures)
        regrets = regrets[:1] * 2 if self._game.symmetric else regrets
        kept = [[int(own.argmin())] for own in regrets]
        ranked = sorted(
            (self._mixtures[player][action] == 0, regret, action, player)
            for player, own in enumerate(regrets)
            for action, regret in enumerate(own.tolist())
            if action != kept[player][0]
        )
        for *_, action, player in ranked:
            kept[player].append(action)
            if plan_size(self._shape, list(map(len, kept))) > MAX_PLAN_SIZE:
                kept[player].pop()
                break
        return [np.array(own) for own in (kept[1:] * 2 if self._game.symmetric else kept)]

    def _starts(self, payoffs: Floats) -> Iterator[list[Floats] | None]:
        """The last equilibrium, and one of the profiles that are nearest to being another."""
        if self._game.opposed or self._start is None:
            yield None  # the equilibria of a constant-sum game all have the same ties
            return
        yield self._start
        turn, resting = divmod(self._proposals, 1 if len(payoffs) == 2 else SLOW_START_EVERY)
        if nash_is_quick(self._game) and not resting:
            cells = np.argsort(pure_gaps(payoffs), axis=None)[:STARTING_CELLS]
            yield ProductPolicy.pure(int(cells[turn % len(cells)]), self._game.actions).marginals()

    def _ties(self, payoffs: Floats, mixtures: list[Floats]) -> float:
        """About how many actions an audit of these mixtures would have to sample in earnest."""
        behind = np.concatenate(_regrets(payoffs, mixtures))
        return float((1 / (1 + behind * len(mixtures) / self._epsilon)).sum())


def _regrets(payoffs: Floats, mixtures: list[Floats]) -> list[Floats]:
    """Per player, how much less each action earns than their best."""
    values = (action_values(table, mixtures, [player]) for player, table in enumerate(payoffs))
    return [each.max() - each for each in values]


class SteeredPureSearch(ProductSearch):
    """The firmest profile, as a start from which an audit may begin to mix."""

    def propose(self, model: Model) -> Policy:
        return PureSearch(self._gaps, self._epsilon).propose(model)


class EvenSearch(ProductSearch):
    """Each player spreads evenly over the actions that look about as good as their best.

    Among near ties this beats any vertex of a linear program: errors of the model average out,
    and every call informs all the players' deviations at once.
    """

    def propose(self, model: Model) -> Policy:
        mixtures = [np.full(count, 1 / count) for count in self._game.actions.shape]
        widest = int(EVEN_PROFILES ** (1 / len(mixtures)) + 1e-9)
        for _ in range(EVEN_PASSES):
            for player, (table, errors) in enumerate(zip(model.means, model.errors, strict=True)):
                values = action_values(table, mixtures, [player])
                error = np.sqrt(action_values(errors**2, [mix**2 for mix in mixtures], [player]))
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
        return self._solve(model.optimistic(OPTIMISM), None)

    def steer(
        self,
        estimand: Estimand,
        model: Model,
        policy: Policy,
        sequence: ConfidenceSequence,
        horizon: float,
    ) -> Policy:
        resting = sequence.sums[estimand.stays]
        allowed = self._epsilon * (float(sequence.weight) + horizon) - sequence.common
        offsets = sequence.sums - resting[estimand.slot] + max(resting.sum() - allowed, 0)
        return self._solve(model.means, offsets / horizon)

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
        kinds = [NashSearch]  # a mediator has nothing to offer here
    elif concept.space is PolicySpace.PRODUCT:
        kinds = [NashSearch, SteeredPureSearch, EvenSearch]
    else:
        kinds = [JointSearch, NashSearch if nash_is_quick(game) else PureSearch, EvenSearch]
    if 2 ** len(game.actions) > EVEN_PROFILES:  # there is no room to spread
        kinds = [kind for kind in kinds if kind is not EvenSearch]
    return [kind(gaps, epsilon) for kind in kinds]
