"""Finite classes of candidate models, with hidden rewards or with several players."""

import copy
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats, Ints
from equiprobe.errors import InputError
from equiprobe.games.actions import ActionSets, ActionsLike
from equiprobe.games.class_tables import (
    Grid,
    as_labels,
    as_laws,
    as_table,
    reward_bit_laws,
    tabulate,
)
from equiprobe.games.validation import as_distribution, check_simulator, player_names

Observer = Callable[[Any, np.random.Generator], int]
Names = Iterable[Any] | None
Decisions = int | Iterable[Any] | None


class FiniteClass:
    """What both kinds of class share. Hidden rewards are held as a game of one player.

    Attributes:
        observations: (models, A1, ..., AK, outcomes), the chance of each outcome.
        payoffs: (models, K, A1, ..., AK), the mean rewards.
        actions: Per player, the actions.
        players: The players' names.
        names: The models' names.
        outcomes: The outcomes' names.
    """

    def __init__(
        self,
        observations: Floats,
        payoffs: Floats,
        actions: ActionsLike | None,
        players: Names,
        names: Names,
        outcomes: Names,
    ) -> None:
        shape = payoffs.shape[2:]
        self.actions = ActionSets(shape if actions is None else actions)
        if self.actions.shape != shape:
            raise InputError(
                f"{self.actions.shape} actions or decisions are listed, but the tables have {shape}"
            )
        payoffs.flags.writeable = False
        self.observations = observations
        self.payoffs = payoffs
        self.players = player_names(players, len(shape))
        self.names = as_labels(names, len(payoffs), "model")
        self.outcomes = as_labels(outcomes, observations.shape[-1], "outcome")

    def __len__(self) -> int:
        return len(self.names)

    def decision(self, cell: int) -> Any:
        """What `observe` is given to play one cell: a profile, or a ModelClass's decision."""
        return self.actions.profile(cell)

    def mixture(self, weights: ArrayLike) -> Floats:
        """The chance of each outcome when the model is drawn with these weights."""
        return np.tensordot(self.as_weights(weights), self.observations, axes=1)

    def as_weights(self, weights: ArrayLike) -> Floats:
        """A distribution over the models, checked."""
        read = as_distribution(weights, "the models' weights")
        if read.shape != (len(self),):
            raise InputError(f"expected {len(self)} weights, one per model, not {read.shape}")
        return read

    def subset(self, members: Ints) -> Self:
        """The class of the models at these positions."""
        names = tuple(self.names[member] for member in members)
        return self._with(self.observations[members], self.payoffs[members], names)

    def mixtures(self, weights: Floats) -> Self:
        """The class with one mixture of these models for each row of weights."""
        laws, payoffs = (np.tensordot(weights, t, 1) for t in (self.observations, self.payoffs))
        return self._with(laws, payoffs, as_labels(None, len(weights), "mixture"))

    def _with(self, observations: Floats, payoffs: Floats, names: tuple[str, ...]) -> Self:
        other = copy.copy(self)
        observations.flags.writeable = payoffs.flags.writeable = False
        other.observations, other.payoffs, other.names = observations, payoffs, names
        return other

    def sampled(self, observe: Observer | None, *, version: str | None = None) -> "SampledClass":
        """Join the class to a simulator, for `learn`.

        Args:
            observe: `observe(decision, rng)` returns the index of an outcome. In a class of games
                the decision is a profile. None if you run it yourself, by ask and tell.
            version: Names the simulator's revision; it is recorded in results.
        """
        check_simulator(observe, "observe", "decision")
        return SampledClass(self, observe, None if version is None else str(version))

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({len(self)} models, "
            f"{' x '.join(map(str, self.actions.shape))} decisions, {len(self.outcomes)} outcomes)"
        )


@dataclass(frozen=True, eq=False)
class SampledClass:
    """A class of models, and a simulator that follows one of them."""

    models: FiniteClass
    observe: Observer | None
    version: str | None = None


def as_class(models: FiniteClass | SampledClass) -> FiniteClass:
    """The class itself, whether or not it is joined to a simulator."""
    if isinstance(models, SampledClass):
        return models.models
    if not isinstance(models, FiniteClass):
        raise InputError(f"expected a ModelClass or a GameClass, not {type(models).__name__}")
    return models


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
