"""A linear game for the method: every deviation's gain is a sum over a few probe actions."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from equiprobe.confidence.moments import Moments
from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.concepts import NASH, Concept, PolicySpace
from equiprobe.core.errors import InputError
from equiprobe.core.mixture_policy import MixturePolicy
from equiprobe.core.policies import Policy, ProductPolicy, as_policy
from equiprobe.families.linear.certificate.linearity import check_linear
from equiprobe.families.linear.design import Features
from equiprobe.families.linear.game import SampledLinearGame
from equiprobe.families.linear.model import LinearModel, joint_features
from equiprobe.families.linear.search import choices, equilibrium
from equiprobe.families.structured.certificate.arms import Slot
from equiprobe.families.structured.game import Rows
from equiprobe.families.structured.lottery import Lottery

# The model factorises a square matrix of this side in every round.
MAX_PARAMETERS = 4_096
# The search may miss by this share of the margin, which hardly adds to an audit's calls.
SEARCH_TOLERANCE = 0.02
# With more players, a Nash equilibrium takes too long to find as a mere candidate.
QUICK_NASH_PLAYERS = 3
# Profiles outside the design, on which alone a linear fit could always be exact.
SENTINELS = 4


class LinearStructure:
    """Implements `Structure`."""

    assumptions: tuple[str, ...] = (
        "Every mean reward is linear in each player's features, given the others' actions.",
    )

    def __init__(self, game: SampledLinearGame, concept: Concept) -> None:
        if not concept.is_nash_on_products:
            raise InputError('a linear game takes "nash", "ce" or "cce", not a concept of your own')
        self.game, self._concept = game, concept
        parameters = math.prod(min(own.shape) for own in game.features)
        if parameters > MAX_PARAMETERS:
            raise InputError(
                f"the product of the players' numbers of features is {parameters:,}, and the limit "
                f"is {MAX_PARAMETERS:,}; use fewer features, or a SampledGame"
            )
        self._features = [Features(own) for own in game.features]
        # The first is the innermost profile, where a bend shows most against the design.
        size = SENTINELS, len(game.players)
        self.sentinels: Rows = np.random.default_rng(0).integers(game.actions.shape, size=size)
        self.sentinels[0] = [(own.vectors**2).sum(axis=1).argmin() for own in self._features]
        self.first_calls = 4 * parameters + 16

    def start(self) -> Lottery:
        if self._concept.space is PolicySpace.PURE:
            raise InputError('learn finds no "pure-nash" in a linear game; use "nash"')
        return Lottery.pure(np.zeros(len(self._features), dtype=np.intp))

    def read(self, policy: Any) -> tuple[Policy, Lottery]:
        if isinstance(policy, Mapping):
            lottery = Lottery.of_mapping(policy, self.game)
            return lottery.policy(self.game), lottery
        actions, is_mixture = self.game.actions, isinstance(policy, MixturePolicy)
        read = policy.on_actions(actions) if is_mixture else as_policy(policy, actions)
        if not isinstance(read, ProductPolicy):
            return read, Lottery.of_policy(read)
        # Independent players meet only each other's mean features, which few actions can match.
        mixtures = read.marginals()
        if self._concept.space is not PolicySpace.PURE:
            mixtures = list(map(Features.fewest_actions, self._features, mixtures))
        return read, Lottery.product(mixtures)

    def explore(self, size: int, around: Lottery | None, rng: np.random.Generator) -> Rows:
        designed = [rng.choice(own.design, size, p=own.weights) for own in self._features]
        return np.column_stack(designed)

    def fit(self, rows: Rows, seen: Moments, noise: Floats) -> LinearModel:
        return LinearModel(self._features, rows, seen, noise)

    def search(self, model: LinearModel, previous: Lottery, margin: float) -> list[Lottery]:
        concepts = [self._concept]
        # A Nash equilibrium serves every concept, and is often the cheapest to audit.
        if self._concept.space is PolicySpace.JOINT and len(self._features) <= QUICK_NASH_PLAYERS:
            concepts.insert(0, NASH)
        found = [equilibrium(model, each, previous, SEARCH_TOLERANCE * margin) for each in concepts]
        # The search may hop to another equilibrium, though the last is better known and will do.
        return [*found, previous]

    def slots(self, policy: Lottery, model: LinearModel, margin: float) -> list[Slot]:
        share = margin / (2 * len(self._features))
        # A recommendation tells an independent player nothing, so one slot serves for them all.
        swaps = self._concept.has_swaps and not policy.independent(self.game)
        return [
            self._slot(player, chance, given, model.gains(player, given), share, swaps)
            for player in range(len(self._features))
            for chance, given in choices(policy, player, swaps)
        ]

    def check(self, rows: Rows, seen: Moments, fresh: Ints, harmless: float) -> Floats:
        return check_linear(self.game, rows, joint_features(self._features, rows), seen, harmless)

    def _slot(
        self, player: int, mass: float, policy: Lottery, gains: Floats, room: float, swaps: bool
    ) -> Slot:
        """The choice of one action to play in place of a policy that applies with chance `mass`."""
        own, names = self._features[player], self.game.actions[player]
        played = policy.rows[:, player]
        # A player who is independent of the rest earns what their mean features would.
        apart = len(np.unique(played)) == 1 or policy.independent(self.game)
        first = own.vectors[played[0]]
        mean = apart * (first + policy.chances @ (own.vectors[played] - first))
        favoured = np.append(played, np.argsort(-gains, kind="stable")[: own.rank])
        rooms = gains.max(initial=0) - gains + room
        probes, as_probes = own.probes(own.vectors - mean, rooms, favoured)
        options, value = (own.vectors - mean) @ as_probes, mean @ as_probes
        if not apart:
            options, value = np.column_stack([options, -np.ones(len(gains))]), np.append(value, 1)
        prefix = f"when told {names[played[0]]}, " * swaps
        return Slot(
            player,
            *policy.arms(self.game.own_columns(player), probes[:, None], follow=not apart),
            options=mass * options,
            slack=np.zeros(len(options)),
            exact=len(options),
            value=mass * value,
            describe=lambda action: f"{prefix}play {names[action]}",
        )
