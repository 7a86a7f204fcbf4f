"""The two kinds of finite class: with hidden rewards, and with several players."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats
from equiprobe.core.actions import ActionSets, ActionsLike
from equiprobe.core.errors import InputError
from equiprobe.theory.classes.game import FiniteClass, Names
from equiprobe.theory.classes.tables import Grid, as_laws, as_table, reward_bit_laws, tabulate

Decisions = int | Iterable[Any] | None


class ModelClass(FiniteClass):
    """Candidate models of a problem whose rewards are hidden (the paper's HR-DMSO).

    Args:
        observations: (models, decisions, outcomes), the chance of each outcome.
        values: (models, decisions), what each decision is worth.
        decisions: The decisions in table order. By default 0 to n - 1.
        names: The models' names.
        outcomes: The outcomes' names.
    """

    def __init__(
        self,
        observations: ArrayLike,
        values: ArrayLike,
        decisions: Decisions = None,
        *,
        names: Names = None,
        outcomes: Names = None,
    ) -> None:
        laws, table = as_laws(observations, "observations"), _as_values(values, "values")
        _check_axes(laws, table.shape, ["models", "decisions"], "values")
        actions = None if decisions is None else [decisions]
        super().__init__(laws, table[:, None], actions, None, names, outcomes)

    @property
    def values(self) -> Floats:
        """(models, decisions)."""
        return self.payoffs[:, 0]

    @property
    def decisions(self) -> tuple[Any, ...]:
        """The decisions in table order."""
        return tuple(self.actions[0])

    def decision(self, cell: int) -> Any:
        return self.actions[0][cell]

    @classmethod
    def bernoulli(
        cls, means: ArrayLike, decisions: Decisions = None, *, names: Names = None
    ) -> Self:
        """Bandits: a decision shows outcome 1 with the chance `means[model, decision]`, else 0."""
        table = _as_values(means, "means")
        laws = reward_bit_laws(table, "means", has_players=False)
        return cls(laws, table, decisions, names=names, outcomes=["0", "1"])

    @classmethod
    def from_grid(
        cls,
        model: Callable[..., tuple[ArrayLike, float]],
        grid: Grid,
        decisions: int | Iterable[Any],
        *,
        outcomes: Names = None,
    ) -> Self:
        """One model for each combination of the values in `grid`, a dict of lists.

        `model(decision, **parameters)` returns the outcomes' probabilities and the value.
        """
        [listed] = ActionSets([decisions])
        laws, values, names = tabulate(model, grid, listed, len(listed))
        return cls(laws, values, listed, names=names, outcomes=outcomes)


class GameClass(FiniteClass):
    """Candidate models of a game (the paper's MA-DMSO). The profile played is always seen.

    Args:
        observations: (models, A1, ..., AK, outcomes), the chance of each outcome.
        payoffs: (models, K, A1, ..., AK), the mean rewards.
        actions: Per player, the actions in table order. By default 0 to A - 1.
        players: The players' names.
        names: The models' names.
        outcomes: The outcomes' names.
    """

    def __init__(
        self,
        observations: ArrayLike,
        payoffs: ArrayLike,
        actions: ActionsLike | None = None,
        *,
        players: Names = None,
        names: Names = None,
        outcomes: Names = None,
    ) -> None:
        laws, table = as_laws(observations, "observations"), _as_payoffs(payoffs)
        axes = ["models", *(f"actions of player {player}" for player in range(table.shape[1]))]
        _check_axes(laws, (len(table), *table.shape[2:]), axes, "payoffs")
        super().__init__(laws, table, actions, players, names, outcomes)

    @classmethod
    def bernoulli(
        cls,
        payoffs: ArrayLike,
        actions: ActionsLike | None = None,
        *,
        players: Names = None,
        names: Names = None,
    ) -> Self:
        """Games in which each player independently earns 1 with the chance given by `payoffs`.

        An outcome's index is the rewards read as a binary number, player 0's first.
        """
        table = _as_payoffs(payoffs)
        laws = reward_bit_laws(table, "payoffs", has_players=True)
        bits = map("".join, itertools.product("01", repeat=table.shape[1]))
        return cls(laws, table, actions, players=players, names=names, outcomes=bits)

    @classmethod
    def from_grid(
        cls,
        model: Callable[..., tuple[ArrayLike, ArrayLike]],
        grid: Grid,
        actions: ActionsLike,
        *,
        players: Names = None,
        outcomes: Names = None,
    ) -> Self:
        """One game for each combination of the values in `grid`, a dict of lists.

        `model(profile, **parameters)` returns the outcomes' probabilities and K mean rewards.
        """
        sets = ActionSets(actions)
        laws, rewards, names = tabulate(model, grid, itertools.product(*sets), sets.cell_count)
        if laws.ndim != 3 or rewards.shape[2:] != (len(sets),):
            raise InputError(
                f"the function must return a list of probabilities and {len(sets)} mean rewards, "
                f"not shapes {laws.shape[2:]} and {rewards.shape[2:]}"
            )
        return cls(
            laws.reshape(len(names), *sets.shape, -1),
            np.moveaxis(rewards, 2, 1).reshape(len(names), len(sets), *sets.shape),
            sets,
            players=players,
            names=names,
            outcomes=outcomes,
        )


def _as_values(values: ArrayLike, what: str) -> Floats:
    table = as_table(values, what)
    if table.ndim != 2:
        raise InputError(f"{what} must have shape (models, decisions), not {table.shape}")
    return table


def _as_payoffs(payoffs: ArrayLike) -> Floats:
    table = as_table(payoffs, "payoffs")
    if table.ndim < 3 or table.shape[1] != table.ndim - 2:
        raise InputError(f"payoffs must have shape (models, K, A1, ..., AK), not {table.shape}")
    return table


def _check_axes(laws: Floats, shape: tuple[int, ...], axes: list[str], other: str) -> None:
    if laws.ndim != len(axes) + 1:
        raise InputError(
            f"observations must have shape ({', '.join(axes)}, outcomes), not {laws.shape}"
        )
    for axis, name in enumerate(axes):
        if laws.shape[axis] != shape[axis]:
            raise InputError(
                f"axis {axis} of observations (shape {laws.shape}) has {laws.shape[axis]} {name}, "
                f"but {other} has {shape[axis]}"
            )
