"""Online estimators of the true model, with bounds on their error (the paper's Assumption D.1).

The proofs are in docs/proofs/classes.md.
"""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_number
from equiprobe.theory.classes.certificate.likelihood import log_chances
from equiprobe.theory.classes.game import as_class
from equiprobe.theory.complexity.arguments import Models, as_positive

# The uniform law's share in a cover's likelihoods moves each law by a fifth of the radius at most.
SMOOTHING_RANGE = (1e-12, 0.5)


class Oracle(ABC):
    """Estimates the true model as a mixture of a class's models, one sample at a time.

    What it has learnt lives in a *state* of any type, so one oracle serves many runs.

    Attributes:
        cover_radius: At every decision, the truth is within this Hellinger distance of one model.
        gap_error: At every policy, the true gap exceeds that model's by at most this.
    """

    cover_radius: float = 0.0
    gap_error: float = 0.0

    @abstractmethod
    def start(self) -> Any:
        """The state before any sample."""

    @abstractmethod
    def update(self, state: Any, decision: int, outcome: int) -> Any:
        """The state after one more sample. `decision` is a position in the flattened table."""

    @abstractmethod
    def predict(self, state: Any) -> ArrayLike:
        """The estimate, as one probability per model."""

    @abstractmethod
    def error_bound(self, samples: int, delta: float) -> float:
        """A bound on the summed squared Hellinger error that fails with a chance of at most delta.

        Each error is averaged over the distribution that the next decision is drawn from (Est_H).
        """


class Posterior(Oracle):
    """The posterior under a uniform prior, for a class that holds the truth."""

    def __init__(self, models: Models) -> None:
        laws = as_class(models).observations
        self._laws = laws.reshape(len(laws), -1, laws.shape[-1])
        self._log_laws = log_chances(self._laws)

    def start(self) -> Floats:
        return np.zeros(len(self._laws))

    def update(self, state: Floats, decision: int, outcome: int) -> Floats:
        return state + self._log_laws[:, decision, outcome]

    def predict(self, state: Floats) -> Floats:
        weights = np.exp(state - state.max())
        return np.asarray(weights / weights.sum())

    def error_bound(self, samples: int, delta: float) -> float:
        return math.log(len(self._laws)) - 2 * math.log(delta)


class Cover(Posterior):
    """Proposition D.1's estimator, for an infinite class that the models cover.

    Args:
        models: The cover.
        radius: Each member of the infinite class is within this Hellinger distance of one model,
            at every decision.
        gap_error: At every policy, the member's gap exceeds that model's by at most this.
    """

    def __init__(self, models: Models, radius: float, gap_error: float) -> None:
        super().__init__(models)
        self.cover_radius = min(as_positive(radius, "radius"), 2.0)
        self.gap_error = as_number(gap_error, "gap_error")
        if self.gap_error < 0:
            raise InputError(f"gap_error cannot be negative, but it is {gap_error:g}")
        self._smoothing = float(np.clip(self.cover_radius**2 / 50, *SMOOTHING_RANGE))
        uniform = self._smoothing / self._laws.shape[2]
        self._log_laws = np.log((1 - self._smoothing) * self._laws + uniform)

    def error_bound(self, samples: int, delta: float) -> float:
        largest_ratio = max(self._laws.shape[2] / self._smoothing, math.e)
        power = 1 / math.log(largest_ratio)
        excess = math.e * largest_ratio - 1 - (1 + power) * (largest_ratio - 1)
        curvature = excess / (math.sqrt(largest_ratio) - 1) ** 2
        shift = math.sqrt(2 * self._smoothing)
        misfit = samples * curvature * (self.cover_radius + shift) ** 2
        error = super().error_bound(samples, delta / 2) + (misfit + math.log(2 / delta)) / power
        return (math.sqrt(error) + shift * math.sqrt(samples)) ** 2


def as_oracle(oracle: Oracle | None, models: Models) -> Oracle:
    """The user's oracle, checked against the class; by default the posterior."""
    if oracle is None:
        return Posterior(models)
    if not isinstance(oracle, Oracle):
        raise InputError(f"the oracle must be an instance of ep.oracles.Oracle, not {oracle!r}")
    for name in ("cover_radius", "gap_error"):
        if as_number(getattr(oracle, name), f"the oracle's {name}") < 0:
            raise InputError(f"the oracle's {name} cannot be negative")
    if isinstance(oracle, Posterior) and not np.array_equal(
        oracle._laws.ravel(), as_class(models).observations.ravel()
    ):
        raise InputError("the oracle was built for another class of models")
    as_class(models).as_weights(oracle.predict(oracle.start()))
    return oracle
