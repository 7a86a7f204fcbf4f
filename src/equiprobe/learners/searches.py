"""For each space of policies: which policy to try next, given the model."""

from abc import ABC, abstractmethod

import numpy as np

from equiprobe.arrays import Bools, Floats
from equiprobe.certificates import CellBounds, Claim, Standing
from equiprobe.concepts import Deviations, PolicySpace
from equiprobe.errors import NoEquilibriumError
from equiprobe.games import JointPolicy, Policy, ProductPolicy, SampledGame
from equiprobe.learners.design import Design
from equiprobe.learners.model import Model
from equiprobe.learners.steering import (
    Ladder,
    cheapest_cell,
    cheapest_joint,
    cheapest_mixtures,
    least_joint_gap,
)
from equiprobe.learners.tuning import T
from equiprobe.solvers import nash_equilibrium, payoff_ranges, pure_gaps


class Search(ABC):
    """Proposes policies.

    Attributes:
        steers: Whether an audit should go on improving its policy, rather than freeze it.
    """

    steers = False
    may_be_empty = False

    def __init__(self, game: SampledGame, deviations: Deviations, epsilon: float) -> None:
        self._game = game
        self._deviations = deviations
        self._epsilon = epsilon

    @abstractmethod
    def propose(self, model: Model) -> list[Policy]:
        """Policies that look near equilibrium and cheap to certify."""

    def steer(
        self, claim: Claim, model: Model, policy: Policy, standing: Standing, design: Design
    ) -> Policy:
        """What to add to an audit's average `policy`, to even out the luck that it has had."""
        return policy

    def rule_out(self, bounds: CellBounds, model: Model) -> tuple[float, Bools]:
        """A gap that no policy can beat, and the cells whose samples could raise it."""
        return 0.0, np.ones(self._game.actions.cell_count, dtype=bool)

    def _ladder(self, payoffs: Floats) -> Ladder:
        widest = max(payoff_ranges(payoffs).max() / 2, self._epsilon * 1e-6)
        return Ladder.between(self._epsilon / len(payoffs), widest)

    def _firmest_profile(self, model: Model) -> Policy:
        payoffs = model.hopeful(T.pure_hope)
        return ProductPolicy.pure(cheapest_cell(payoffs, self._ladder(payoffs)), self._game.actions)


class PureSearch(Search):
    """Among profiles."""

    may_be_empty = True

    def propose(self, model: Model) -> list[Policy]:
        return [self._firmest_profile(model)]

    def rule_out(self, bounds: CellBounds, model: Model) -> tuple[float, Bools]:
        gaps = pure_gaps(bounds.lower, before=bounds.upper)
        alive = gaps <= self._epsilon
        wanted = alive.copy()
        for player, table in enumerate(model.means):
            best_reply = table == table.max(axis=player, keepdims=True)
            wanted |= best_reply & alive.any(axis=player, keepdims=True)
        return float(gaps.min()), wanted.ravel()


class ProductSearch(Search):
    """Among independent mixtures."""

    def __init__(self, game: SampledGame, deviations: Deviations, epsilon: float) -> None:
        super().__init__(game, deviations, epsilon)
        self._opposed = game.constant_sum is not None and len(game.actions) == 2
        self._mixtures = [np.full(count, 1 / count) for count in game.actions.shape]
        self._warm = False
        self.steers = (self._opposed and T.move_zs) or T.move_nash

    def propose(self, model: Model) -> list[Policy]:
        if self._opposed:
            claim = Claim.gap(self._deviations, np.ones(self._game.actions.shape), self._game.symmetric)
            offsets = np.zeros(len(claim.options))
            self._mixtures = cheapest_mixtures(claim, model.means, self._mixtures, offsets, 1.0)
            return [ProductPolicy(self._mixtures, self._game.actions)]
        try:
            self._mixtures = nash_equilibrium(
                model.hopeful(T.nash_hope), self._mixtures if self._warm else None
            )
            self._warm = True
        except NoEquilibriumError:
            self._warm = False  # more samples will change the model
        return [ProductPolicy(self._mixtures, self._game.actions), self._firmest_profile(model)]

    def steer(
        self, claim: Claim, model: Model, policy: Policy, standing: Standing, design: Design
    ) -> Policy:
        offsets = standing.options / max(design.weight, T.horizon * standing.weight)
        radius = 1.0 if self._opposed else T.radius
        mixtures = cheapest_mixtures(claim, model.means, policy.marginals(), offsets, radius)
        return ProductPolicy(mixtures, self._game.actions)


class JointSearch(Search):
    """Among distributions over profiles."""

    def __init__(self, game: SampledGame, deviations: Deviations, epsilon: float) -> None:
        super().__init__(game, deviations, epsilon)
        self._joint = ProductPolicy.pure(0, game.actions).to_array()
        self.may_be_empty = not deviations.unilateral
        # Covering every deviation is dear where each recommendation has a slot of its own.
        self.steers = len(deviations.slot_player) == len(game.actions) and T.move_joint

    def propose(self, model: Model) -> list[Policy]:
        return [self._solve(model.hopeful(T.joint_hope), None)]

    def steer(
        self, claim: Claim, model: Model, policy: Policy, standing: Standing, design: Design
    ) -> Policy:
        resting = standing.options[self._deviations.stay]
        allowed = design.target * (standing.weight + design.weight) - standing.constant
        offsets = standing.options - resting[claim.slot] + max(resting.sum() - allowed, 0)
        return self._solve(model.hopeful(T.steer_hope), offsets / max(design.weight, T.horizon * standing.weight))

    def rule_out(self, bounds: CellBounds, model: Model) -> tuple[float, Bools]:
        return least_joint_gap(self._deviations, bounds), super().rule_out(bounds, model)[1]

    def _solve(self, payoffs: Floats, offsets: Floats | None) -> Policy:
        self._joint = cheapest_joint(
            self._deviations, payoffs, self._ladder(payoffs), self._joint, self._epsilon / 20, offsets
        )
        return JointPolicy(self._joint, self._game.actions)


SEARCHES: dict[PolicySpace, type[Search]] = {
    PolicySpace.PURE: PureSearch,
    PolicySpace.PRODUCT: ProductSearch,
    PolicySpace.JOINT: JointSearch,
}
