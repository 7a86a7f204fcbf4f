"""What the method needs to know of a shape of game."""

from typing import Any, Protocol

import numpy as np

from equiprobe.confidence.moments import Moments
from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.policies import Policy
from equiprobe.families.structured.certificate.arms import Slot
from equiprobe.families.structured.game import Rows, StructuredGame
from equiprobe.families.structured.lottery import Lottery


class Model(Protocol):
    """A guess at the mean rewards. No bound depends on its being right."""

    def means(self, rows: Rows) -> Floats:
        """(n, K)."""

    def covariance(self, slot: Slot) -> Floats:
        """(arms, arms): how unsure the guesses at a slot's arms are."""


class Structure(Protocol):
    """A game and a concept. Of these methods, only `read` and `slots` carry part of the proof.

    Attributes:
        assumptions: The shape, in plain words.
        first_calls: The calls to explore with before there is a model.
        sentinels: Profiles that get a few calls in every round, only to test the shape.
    """

    assumptions: tuple[str, ...]
    first_calls: int
    sentinels: Rows

    @property
    def game(self) -> StructuredGame: ...

    def start(self) -> Lottery:
        """A policy for before any sample."""

    def read(self, policy: Any) -> tuple[Policy, Lottery]:
        """A user's policy, and a lottery that has the same values and gaps."""

    def explore(self, size: int, around: Lottery | None, rng: np.random.Generator) -> Rows:
        """Calls that improve the model."""

    def fit(self, rows: Rows, seen: Moments, noise: Floats) -> Any:
        """A `Model`, from the samples at some profiles and each player's variance of noise."""

    def search(self, model: Any, previous: Lottery, margin: float) -> list[Lottery]:
        """Policies to choose from, whose gaps in the model are well within `margin` if possible."""

    def slots(self, policy: Lottery, model: Any, margin: float) -> list[Slot]:
        """A statement of the policy's gap that is always true, and tight to within `margin`."""

    def check(self, rows: Rows, seen: Moments, fresh: Ints, harmless: float) -> Floats:
        """Raise an AssumptionError if the samples contradict the shape, or return a suspicion."""
