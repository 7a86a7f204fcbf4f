"""The bounds of Propositions A.1 to A.10, from a game's dimensions alone."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_count
from equiprobe.theory.complexity.arguments import as_positive

# Its fifth power is still a finite number.
MAX_SIZE = 10**60


@dataclass(frozen=True, eq=False)
class Rates:
    """Bounds for every game of some size, without the logarithms and constants that they hide.

    Attributes:
        coefficient: Gamma times the bound on the regret offset DEC.
        costs: Per concept, the number of samples times the squared bound on the risk.
    """

    coefficient: float
    costs: Mapping[str, float]

    def offset(self, gamma: float) -> float:
        """The bound on the regret offset DEC."""
        return self.coefficient / as_positive(gamma, "gamma")

    def constrained(self, radius: float) -> float:
        """The bound on the constrained DEC, by Proposition 4.1 at the best gamma."""
        return 2 * as_positive(radius, "radius") * math.sqrt(self.coefficient)

    def risk(self, samples: int, concept: str = "nash") -> float:
        """The order of the least bound on the risk that the paper gives for this concept."""
        if not isinstance(concept, str) or concept.lower() not in self.costs:
            raise InputError(
                f"the paper bounds the risk here for {', '.join(self.costs)}, not {concept!r}"
            )
        return math.sqrt(self.costs[concept.lower()] / as_count(samples, "samples"))


def normal_form_rates(actions: Iterable[int]) -> Rates:
    """Propositions A.1 to A.3, for so many actions per player, each at least 2."""
    sizes = _sizes(actions, "actions", least=2)
    players, nash = len(sizes), max(sizes) * math.prod(sizes)
    ce = min(nash, players**4 * max(sizes) ** 2)
    cce = min(ce, players**3 * sum(sizes))
    return Rates(players * sum(sizes), {"nash": nash, "ce": ce, "cce": cce})


def linear_rates(dimensions: Iterable[int]) -> Rates:
    """Propositions A.4 to A.6, for multilinear payoffs in so many dimensions per player."""
    sizes = _sizes(dimensions, "dimensions", least=2)
    players, nash = len(sizes), max(sizes) * math.prod(sizes)
    # Proposition A.6 prints the largest dimension once, but its proof gives the square.
    cce = min(nash, players**5 * max(sizes) ** 2)
    return Rates(players * sum(sizes), {"nash": nash, "ce": nash, "cce": cce})


def concave_rates(dimensions: Iterable[int], *, socially_concave: bool = False) -> Rates:
    """Propositions A.7 and A.8. Nash is bounded only in zero-sum, socially concave games."""
    sizes = _sizes(dimensions, "dimensions", least=1)
    concepts = ("nash", "cce") if socially_concave else ("cce",)
    cost = len(sizes) ** 4 * max(sizes) ** 5
    return Rates(len(sizes) * sum(size**4 for size in sizes), dict.fromkeys(concepts, cost))


def markov_rates(actions: Iterable[int], states: int, horizon: int) -> Rates:
    """Propositions A.9 and A.10, for a horizon of at least 2 and references within the class."""
    sizes = _sizes(actions, "actions", least=2)
    count, steps = _size(states, "states", least=1), _size(horizon, "horizon", least=2)
    coefficient = 27 * len(sizes) * steps**3 * math.log(steps) * count * sum(sizes)
    cost = max(sizes) * math.prod(sizes) * count**3 * steps**4
    return Rates(coefficient, dict.fromkeys(("nash", "ce", "cce"), cost))


def _sizes(sizes: Iterable[int], what: str, least: int) -> list[float]:
    listed = list(sizes) if isinstance(sizes, Iterable) else []
    if not listed:
        raise InputError(f"{what} must be a list with one number per player, not {sizes!r}")
    return [_size(size, f"each player's {what}", least) for size in listed]


def _size(size: int, what: str, least: int) -> float:
    """As a float, so that a product over thousands of players is infinite and not an error."""
    if as_count(size, what, least) > MAX_SIZE:
        raise InputError(f"{what} must be between {least} and {MAX_SIZE:g}, not {size}")
    return float(size)
