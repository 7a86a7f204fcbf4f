"""One bad decision among many, and rare hints that mostly name a good one (Appendix D.2)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats, Ints
from equiprobe.catalog.instances.arguments import Seed, as_generator, as_indices, as_samples
from equiprobe.catalog.parts import count_within, within
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_count
from equiprobe.theory.classes.game import SampledClass, as_class
from equiprobe.theory.classes.kinds import ModelClass
from equiprobe.theory.classes.tables import MAX_CLASS_ENTRIES, check_size
from equiprobe.theory.complexity.reductions.embedding import Learner, as_observer

MAX_DECISIONS = 2**50
MAX_SAMPLES = 2**62


@dataclass(frozen=True)
class Hints:
    """Model i makes decision i worth 0 and the others 1. Outcomes ignore what is played.

    Attributes:
        decisions: The number of decisions, and of models (N).
        good: The chance that a sample names any one good decision (delta).
        bad: The chance that it names the bad one (beta); at most `good`. Otherwise it is silent.
    """

    decisions: int
    good: float
    bad: float = 0.0

    def __post_init__(self) -> None:
        count = count_within(self.decisions, "decisions", 2, MAX_DECISIONS)
        object.__setattr__(self, "decisions", count)
        within(self.good, "good", 0, 1 / (count - 1))
        within(self.bad, "bad", 0, min(self.good, max(1 - self.good * (count - 1), 0)))

    @property
    def rate(self) -> float:
        """The chance that a sample is not silent."""
        return min(self.good * (self.decisions - 1) + self.bad, 1.0)

    def laws(self) -> Floats:
        """(models, outcomes): the chance of naming each decision, and last of silence."""
        check_size((self.decisions, self.decisions + 1), "the table of hints")
        named = np.where(np.eye(self.decisions), self.bad, self.good)
        return np.column_stack([named, np.full(self.decisions, 1 - self.rate)])

    def to_class(self) -> ModelClass:
        """The same as tables, which fit up to 270 decisions."""
        shape = (self.decisions, self.decisions, self.decisions + 1)
        check_size(shape, "the table of observations")
        return ModelClass(
            np.broadcast_to(self.laws()[:, None], shape),
            1 - np.eye(self.decisions),
            outcomes=[*range(self.decisions), "silence"],
        )

    def draw(self, truth: int, samples: int, rng: Seed = None) -> Ints:
        """The decisions named in so many samples of model `truth`, in order, without silences."""
        truth = count_within(truth, "truth", 0, self.decisions - 1)
        generator, total = as_generator(rng), as_count(samples, "samples", least=0)
        within(total, "samples", 0, min(MAX_SAMPLES, MAX_CLASS_ENTRIES / max(self.rate, 1e-300)))
        count = generator.binomial(total, self.rate)
        others = generator.integers(self.decisions - 1, size=count)
        is_bad = generator.random(count) * self.rate < self.bad
        return np.where(is_bad, truth, others + (others >= truth))

    def first_hint(self, hints: ArrayLike, rng: Seed = None) -> int:
        """Algorithm (30): the first decision named, or any one if there is none."""
        named = self._as_hints(hints)
        return int(named[0] if len(named) else as_generator(rng).integers(self.decisions))

    def learner(self, samples: int, rng: Seed = None) -> Learner:
        """The same algorithm as a learner of `to_class()`, which an embedding can carry."""
        return first_hint_learner([self], samples, rng)

    def first_hint_risk(self, samples: int) -> float:
        """Its exact expected loss. With `bad=0`, no algorithm's worst case is smaller."""
        count = count_within(samples, "samples", 0, MAX_SAMPLES)
        silent = math.exp(count * math.log1p(-self.rate)) if self.rate < 1 else float(count == 0)
        misled = self.bad / self.rate if self.bad else 0.0
        return silent / self.decisions + (1 - silent) * misled

    def least_loss(self, hints: ArrayLike) -> float:
        """The chance that the most often named decision is bad, if all models were equally likely.

        No decision has less. So its mean over draws is the minimax risk: a floor for every
        algorithm, which this choice meets in every model by symmetry.
        """
        counts = np.unique(self._as_hints(hints), return_counts=True)[1]
        odds = (self.bad / self.good if self.good else 1.0) ** counts
        total = odds.sum() + (self.decisions - len(counts))
        if not total:
            raise InputError("no model gives these hints: every decision is named")
        return float(odds.min(initial=1.0) / total)

    def _as_hints(self, hints: ArrayLike) -> Ints:
        last = self.decisions - 1
        return as_indices(hints, last, f"hints must be whole numbers between 0 and {last}").ravel()


def first_hint_learner(layers: Sequence[Hints], samples: int, rng: Seed) -> Learner:
    """Algorithm (30) in the class whose decisions and outcomes have a part for each layer."""
    count, generator = as_samples(samples), as_generator(rng)
    sizes = [layer.decisions for layer in layers]

    def learner(sampled: SampledClass) -> Floats:
        observe, models = as_observer(sampled), as_class(sampled)
        shape = (math.prod(sizes), math.prod(size + 1 for size in sizes))
        if models.observations.shape[1:] != shape:
            raise InputError("the first-hint learner works only in the class from to_class()")
        outcomes = [observe(models.actions[0][0], generator) for _ in range(count)]
        parts = np.unravel_index(outcomes, [size + 1 for size in sizes])
        choice = tuple(
            layer.first_hint(named[named < layer.decisions], generator)
            for layer, named in zip(layers, parts, strict=True)
        )
        policy = np.zeros(sizes)
        policy[choice] = 1
        return policy.ravel()

    return learner
