"""A correlated policy that needs no table: a weighted mixture of product policies."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats, Ints, sum_by
from equiprobe.core.actions import ActionSets, ActionsLike, check_same_actions, matching_actions
from equiprobe.core.errors import InputError
from equiprobe.core.outlines import Outline, played_rows
from equiprobe.core.policies import (
    Policy,
    PolicyLike,
    ProductPolicy,
    as_policy,
    product_size,
    product_support,
    product_table,
)
from equiprobe.core.validation import (
    MAX_TABLE_ENTRIES,
    as_distribution,
    as_distribution_rows,
    as_floats,
)


class MixturePolicy(Policy):
    """A mediator draws one of T components, and the players then mix independently as it says.

    Args:
        weights: (T,), the chance of each component.
        mixtures: Per player, (T, A): the probability of each action in each component.
        actions: Per player, the actions. By default 0 to A - 1.
    """

    def __init__(
        self, weights: ArrayLike, mixtures: Iterable[ArrayLike], actions: ActionsLike | None = None
    ) -> None:
        self.weights = as_distribution(weights, "the components' weights")
        if self.weights.ndim != 1:
            raise InputError("a mixture policy needs one flat list of weights")
        self.mixtures = tuple(
            _as_rows(rows, len(self.weights), f"player {player}'s mixtures")
            for player, rows in enumerate(mixtures)
        )
        self.actions = matching_actions(actions, tuple(rows.shape[1] for rows in self.mixtures))

    @classmethod
    def of_profiles(cls, weights: ArrayLike, indices: Ints, actions: ActionSets) -> Self:
        """The policy that plays each of some profiles, given as action indices (T, K)."""
        if (size := len(indices) * sum(actions.shape)) > MAX_TABLE_ENTRIES:
            raise InputError(
                f"the policy is too large for memory: its {len(indices):,} profiles take "
                f"{size:,} numbers, and the limit is {MAX_TABLE_ENTRIES:,}"
            )
        columns = zip(indices.T, actions.shape, strict=True)
        return cls(weights, [own[:, None] == np.arange(count) for own, count in columns], actions)

    def component(self, index: int) -> ProductPolicy:
        """One of the product policies."""
        return ProductPolicy([rows[index] for rows in self.mixtures], self.actions)

    def on_actions(self, actions: ActionSets) -> Self:
        """The same policy under a game's names for its actions, if they are the same."""
        check_same_actions(self.actions, actions)
        return type(self)(self.weights, self.mixtures, actions)

    def support_size(self) -> int:
        return sum(product_size(component) for _, component in self._used())

    def indexed_support(self) -> tuple[Ints, Floats]:
        if self._needs_table():
            return super().indexed_support()
        parts = [(weight, *product_support(component)) for weight, component in self._used()]
        rows = np.vstack([rows for _, rows, _ in parts])
        chances = np.concatenate([weight * chances for weight, _, chances in parts])
        distinct, index = np.unique(rows, axis=0, return_inverse=True)
        return distinct, sum_by(index.ravel(), chances, len(distinct))

    def marginals(self) -> list[Floats]:
        return [self.weights @ rows for rows in self.mixtures]

    def outline(self, players: Sequence[str]) -> Iterator[Outline]:
        if len(self.weights) == 1:
            yield from super().outline(players)
            return
        for name, own, mixture in zip(players, self.actions, self.marginals(), strict=True):
            title = f"Policy of {name}, averaged over a mediator's {len(self.weights):,} components"
            yield Outline(title, ["action"], played_rows(own, mixture))

    def __repr__(self) -> str:
        return f"MixturePolicy({len(self.weights):,} components, {len(self.actions):,} players)"

    def _used(self) -> Iterator[tuple[float, list[Floats]]]:
        """The weight and the mixtures of each component that is ever drawn."""
        for weight, *component in zip(self.weights, *self.mixtures, strict=True):
            if weight:
                yield weight, component

    def _table(self) -> Floats:
        table = np.zeros(self.actions.shape)
        for weight, component in self._used():
            table += weight * product_table(component)
        return table

    def _draw(self, count: int, rng: np.random.Generator) -> Ints:
        drawn = rng.choice(len(self.weights), count, p=self.weights)
        return np.stack([draw_from_rows(rows, drawn, rng) for rows in self.mixtures], axis=-1)


def as_compact_policy(policy: PolicyLike, actions: ActionSets) -> ProductPolicy | MixturePolicy:
    """Read a policy as `as_policy` does, but make no table that was not given."""
    if isinstance(policy, Mapping):
        indices = np.array([actions.locate(profile) for profile in policy], dtype=np.intp)
        weights = as_distribution(list(policy.values()), "the policy's probabilities")
        mixture = MixturePolicy.of_profiles(weights, indices, actions)
    elif isinstance(policy, MixturePolicy):
        mixture = policy.on_actions(actions)
    elif isinstance(read := as_policy(policy, actions), ProductPolicy):
        return read
    else:
        indices, weights = read.indexed_support()
        mixture = MixturePolicy.of_profiles(weights, indices, actions)
    used = np.flatnonzero(mixture.weights)
    return mixture.component(int(used[0])) if len(used) == 1 else mixture


def _as_rows(values: Any, count: int, what: str) -> Floats:
    """`count` distributions, read-only, with rounding in their sums removed."""
    rows = as_floats(values, what)
    if rows.ndim != 2 or len(rows) != count:
        raise InputError(f"{what} need one row for each of {count} weights, not shape {rows.shape}")
    return as_distribution_rows(rows, what)


def draw_from_rows(rows: Floats, drawn: Ints, rng: np.random.Generator) -> Ints:
    """One action from each of the drawn rows, by bisection, so that many actions cost little."""
    running = rows.cumsum(axis=1)
    targets = rng.random(drawn.shape) * running[drawn, -1]
    low, high = np.zeros_like(drawn), np.full_like(drawn, rows.shape[1] - 1)
    for _ in range((rows.shape[1] - 1).bit_length()):
        middle = (low + high) // 2
        beyond = running[drawn, middle] <= targets
        low, high = np.where(beyond, middle + 1, low), np.where(beyond, high, middle)
    return low
