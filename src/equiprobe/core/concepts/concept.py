"""An equilibrium concept: a space of policies and a family of deviations."""

from collections.abc import Callable, Iterable
from enum import Enum
from functools import partial
from typing import Self

import numpy as np

from equiprobe.core.actions import ActionSets
from equiprobe.core.concepts.deviations import Deviations
from equiprobe.core.concepts.listed import ListedDeviations, Rules, named_rules
from equiprobe.core.concepts.standard import Commitments, Swaps
from equiprobe.core.errors import InputError
from equiprobe.core.policies import Policy, PolicyLike, ProductPolicy, as_policy

# Rounding in a table of products stays far below this.
INDEPENDENCE_TOLERANCE = 1e-7


class PolicySpace(Enum):
    """The policies that a concept chooses from."""

    PURE = "pure"
    PRODUCT = "product"
    JOINT = "joint"


class Concept:
    """A correlated equilibrium against deviations of your choice (the paper's Assumption 5.1).

    Args:
        deviations: Per player, a list of rules, or a dict of them by name. A rule is a dict
            `{told: played}` of the player's own actions, an (A, A) matrix with the chance of each
            action given the recommended one, or a function from the recommended profile to the
            profile played (or to `{profile: probability}`). Not deviating is always allowed.
        name: What results call the concept.

    Attributes:
        space: The policies to choose from.
        is_nash_on_products: Whether a product policy's gap equals its Nash gap.
    """

    def __init__(self, deviations: Iterable[Rules], name: str = "custom") -> None:
        if not isinstance(deviations, Iterable):
            raise InputError(f"deviations needs one list of rules per player, not {deviations!r}")
        rules = [named_rules(own) for own in deviations]
        self.name = str(name)
        self.space = PolicySpace.JOINT
        self.is_nash_on_products = False
        self._family: Callable[[ActionSets], Deviations] = partial(ListedDeviations, rules)

    @classmethod
    def _standard(
        cls, name: str, space: PolicySpace, family: Callable[[ActionSets], Deviations]
    ) -> Self:
        concept = cls([], name)
        concept.space, concept.is_nash_on_products, concept._family = space, True, family
        return concept

    @property
    def has_swaps(self) -> bool:
        """Whether it is the standard concept whose deviations depend on the recommended action."""
        return self.is_nash_on_products and isinstance(self.deviations(ActionSets([1])), Swaps)

    def deviations(self, actions: ActionSets) -> Deviations:
        """The family of deviations in a game with these actions."""
        return self._family(actions)

    def admit(self, policy: PolicyLike, actions: ActionSets) -> Policy:
        """Read a user's policy, and refuse it if it lies outside the concept's space."""
        read = as_policy(policy, actions)
        if self.space is PolicySpace.JOINT:
            return read
        product = ProductPolicy(read.marginals(), actions)
        if not isinstance(read, ProductPolicy):
            distance = np.abs(read.to_array() - product.to_array()).max()
            if distance > INDEPENDENCE_TOLERANCE:
                raise InputError(
                    f"the policy is correlated (a probability differs by {distance:.3g} from the "
                    f"product of its marginals), but {self.name!r} needs independent players; "
                    f'use "ce" or "cce"'
                )
        if self.space is PolicySpace.PURE:
            for player, mixture in enumerate(product.marginals()):
                if np.count_nonzero(mixture) > 1:
                    raise InputError(
                        f"player {player} mixes, but {self.name!r} needs one action each; "
                        f'use "nash"'
                    )
        return product

    def __repr__(self) -> str:
        return f"Concept({self.name!r})"


def _commitments(actions: ActionSets, may_stay: bool = False) -> Deviations:
    return Commitments(actions.shape, may_stay)


def _swaps(actions: ActionSets) -> Deviations:
    return Swaps(actions.shape)


NASH = Concept._standard("nash", PolicySpace.PRODUCT, _commitments)
_STANDARD = {
    concept.name: concept
    for concept in (
        NASH,
        Concept._standard("pure-nash", PolicySpace.PURE, _commitments),
        Concept._standard("ce", PolicySpace.JOINT, _swaps),
        Concept._standard("cce", PolicySpace.JOINT, partial(_commitments, may_stay=True)),
    )
}


def as_concept(concept: str | Concept) -> Concept:
    """A concept from its name, in any letter case."""
    if isinstance(concept, Concept):
        return concept
    if isinstance(concept, str) and concept.lower() in _STANDARD:
        return _STANDARD[concept.lower()]
    raise InputError(
        f"unknown concept {concept!r}; choose from {', '.join(_STANDARD)}, or pass a Concept"
    )
