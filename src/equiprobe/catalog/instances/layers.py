"""Hints at many scales at once: the instance of Propositions 3.3 and 3.5."""

import math
from collections.abc import Sequence, Sized
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats, Ints
from equiprobe.catalog.instances.arguments import Seed, as_generator
from equiprobe.catalog.instances.hints import Hints, first_hint_learner
from equiprobe.catalog.parts import count_within, within
from equiprobe.core.errors import InputError
from equiprobe.theory.classes.kinds import ModelClass
from equiprobe.theory.complexity.arguments import as_positive
from equiprobe.theory.complexity.divergences import TIE
from equiprobe.theory.complexity.reductions.embedding import Learner, ZeroSumEmbedding

MAX_TABLE_LEVELS = 3
Part = TypeVar("Part")


class LayeredHints:
    """Proposition 3.3: a DEC of order epsilon, and yet a risk of order 1 / T.

    Level l is a `Hints` problem with 2^l decisions, none of whose hints is bad. A model, a
    decision and an outcome each have one part per level, and the value is the levels' mean.

    Args:
        levels: The number of levels (L), between 1 and 50.
        scale: Hints are rarer by its square (C_prob); at least 1.

    Attributes:
        layers: Each level's `Hints`.
    """

    def __init__(self, levels: int, scale: float = 1.0) -> None:
        self.levels = count_within(levels, "levels", 1, 50)
        self.scale = within(scale, "scale", 1, 1e50)
        sizes = [2**level for level in range(1, self.levels + 1)]
        self.layers = tuple(Hints(size, (self.scale * size) ** -2) for size in sizes)

    def draw(self, truth: Sequence[int], samples: int, rng: Seed = None) -> list[Ints]:
        """Per level, the hints in so many samples of the model whose bad decisions are `truth`."""
        generator, parts = as_generator(rng), self._per_level(truth, "truth")
        return [layer.draw(bad, samples, generator) for layer, bad in parts]

    def first_hint(self, hints: Sequence[ArrayLike], rng: Seed = None) -> tuple[int, ...]:
        """The proof's algorithm: at each level, the first decision named."""
        generator, parts = as_generator(rng), self._per_level(hints, "hints")
        return tuple(layer.first_hint(named, generator) for layer, named in parts)

    def learner(self, samples: int, rng: Seed = None) -> Learner:
        """The same algorithm as a learner of `to_class()`, which `to_games()` can carry."""
        return first_hint_learner(self.layers, samples, rng)

    def first_hint_risk(self, samples: int) -> float:
        """Its exact expected loss, which is the minimax risk."""
        return sum(layer.first_hint_risk(samples) for layer in self.layers) / self.levels

    def dec_bounds(self, radius: float) -> tuple[float, float]:
        """Bounds on the supremum of the constrained DEC over references, for any number of levels.

        A level costs 1 / (L 2^l) if its bad decision may be any. Below, the reference is a model,
        and levels are freed while all their changes stay near it. Above, a level can be free only
        if two of its laws are within twice the radius of each other.
        """
        limit = TIE * min(as_positive(radius, "radius"), 2) ** 2
        log_affinity = lower = upper = 0.0
        for layer in self.layers:
            cost = 1 / (self.levels * layer.decisions)
            freed = log_affinity + math.log1p(-layer.good)
            if -2 * math.expm1(freed) <= limit:
                log_affinity, lower = freed, lower + cost
            upper += cost * (2 * layer.good <= 4 * limit)
        return lower, upper

    def to_class(self) -> ModelClass:
        """The same as tables, for at most 3 levels. A decision is a tuple."""
        if self.levels > MAX_TABLE_LEVELS:
            raise InputError(
                f"tables need levels between 1 and {MAX_TABLE_LEVELS}; {self.levels} levels have "
                f"2^{self.levels * (self.levels + 1) // 2} models"
            )
        decisions = list(np.ndindex(*(layer.decisions for layer in self.layers)))
        laws: Floats = np.ones((1, 1))
        for layer in self.layers:
            laws = np.asarray(np.kron(laws, layer.laws()))
        parts: Ints = np.array(decisions)
        return ModelClass(
            np.repeat(laws[:, None], len(decisions), axis=1),
            (parts[:, None] != parts).mean(axis=2),
            decisions,
            names=map(str, decisions),
        )

    def to_games(self) -> ZeroSumEmbedding:
        """Proposition 3.5: the tables as zero-sum games, with the proof's number of secrets."""
        return ZeroSumEmbedding(self.to_class(), math.ceil(100 * self.scale**2 * 4**self.levels))

    def _per_level(self, parts: Sequence[Part], what: str) -> list[tuple[Hints, Part]]:
        if not isinstance(parts, Sized) or len(parts) != self.levels:
            raise InputError(f"{what} must have one entry for each of the {self.levels} levels")
        return list(zip(self.layers, parts, strict=True))
