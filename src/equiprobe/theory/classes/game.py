"""A finite class of candidate models, and a simulator that follows one of them."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats, Ints
from equiprobe.core.actions import ActionSets, ActionsLike
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_distribution, check_simulator, player_names
from equiprobe.theory.classes.tables import as_labels

Observer = Callable[[Any, np.random.Generator], int]
Names = Iterable[Any] | None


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
            f"{self.actions.shape_in_words} decisions, {len(self.outcomes)} outcomes)"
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
