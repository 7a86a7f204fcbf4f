"""Which DEC is asked for, and the reference that it is measured from."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.theory.complexity.at_reference import constrained_at, offset_at
from equiprobe.theory.complexity.deadline import Deadline
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.lotteries import Saddle


class Reference(NamedTuple):
    """A law of the outcome, or a distribution over the models' laws.

    Attributes:
        roots: (cells, outcomes), the mean of the square roots of the chances.
        spread: (cells,), their variance summed over outcomes; 0 for a single law.
        weights: (models,), if the reference is made of the class's models.
    """

    roots: Floats
    spread: Floats
    weights: Floats | None

    @classmethod
    def of_law(cls, law: Floats, weights: Floats | None = None) -> Self:
        """One law, (cells, outcomes)."""
        return cls(np.sqrt(law), np.zeros(len(law)), weights)

    @classmethod
    def of_weights(cls, instance: Instance, weights: Floats, distributional: bool) -> Self:
        """The mixture, or with `distributional` a model drawn with these weights."""
        if not distributional:
            return cls.of_law(_mean(weights, instance.laws), weights)
        roots = np.sqrt(instance.laws)
        mean = _mean(weights, roots)
        return cls(mean, weights @ np.square(roots - mean).sum(axis=2), weights)

    def distances(self, instance: Instance) -> Floats:
        """(models, cells): the mean squared Hellinger distance of each model from this."""
        return np.asarray(np.square(np.sqrt(instance.laws) - self.roots).sum(axis=2) + self.spread)


def _mean(weights: Floats, tables: Floats) -> Floats:
    """Exact where the tables agree, so that no radius, however small, excludes them by rounding."""
    base = tables[weights.argmax()]
    return np.asarray(np.maximum(base + np.tensordot(weights, tables - base, 1), 0))


@dataclass(frozen=True)
class Question:
    """The constrained DEC if `radius` is finite, and otherwise the offset DEC at `gamma`."""

    radius: float = np.inf
    gamma: float = 0.0
    regret: bool = False
    distributional: bool = False
    hull: bool = False

    @property
    def is_constrained(self) -> bool:
        """Whether far models are dropped, rather than discounted."""
        return self.radius < np.inf

    def of_finite_class(
        self, instance: Instance, reference: Reference, deadline: Deadline
    ) -> Saddle:
        """The answer for the instance's own models, without their mixtures."""
        distances = reference.distances(instance)
        if self.is_constrained:
            return constrained_at(instance, distances, self.radius, self.regret, deadline)
        return offset_at(instance, distances, self.gamma, self.regret, deadline)
