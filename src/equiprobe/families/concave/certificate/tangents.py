"""Bounds on a concave function from its values at a few probes.

The proof is in docs/proofs/concave.md. It holds for any weights that are not negative, so only the
slack has to be right: the rest of this file looks for weights that make a bound low.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from equiprobe.arrays import Floats, Ints
from equiprobe.families.concave.spaces import Space

# Enough probes to surround an anchor, and few enough to keep its program quick.
NEIGHBOURS_PER_DIMENSION = 12
# How hard the weights are pressed to leave no rest for the Lipschitz constant to cover.
STIFFNESS = 30.0


class Bound(NamedTuple):
    """For every concave f with the Lipschitz constant, a tangent at `probes[0]`, the *anchor*,
    is at most `coefficients @ f(probes) + slack` at some point.

    Attributes:
        score: That sum in the model, with the price of its noise.
    """

    probes: Ints
    coefficients: Floats
    slack: float
    score: float


class Tangents:
    """The cheapest bounds that some probes allow.

    Args:
        rewards: The model's reward at each probe.
        prices: What a squared coefficient on each probe adds to a score.
        from_first: Whether gains are measured from the first probe, so that its noise may cancel.
    """

    def __init__(
        self,
        space: Space,
        lipschitz: float,
        probes: Floats,
        rewards: Floats,
        prices: Floats,
        from_first: bool,
    ) -> None:
        self._space, self._lipschitz = space, lipschitz
        self._probes, self._rewards, self._prices = probes, rewards, prices
        self._followed = (np.arange(len(probes)) == 0) * float(from_first)
        self._known: dict[tuple[int, bytes], Bound] = {}
        self._systems: dict[int, tuple[Ints, Floats, Floats, Floats]] = {}

    def nearest(self, point: Floats, count: int) -> list[int]:
        """The probes nearest to a point."""
        distances = (((self._probes - point) / self._space.widths) ** 2).sum(axis=1)
        nearest: list[int] = np.argsort(distances, kind="stable")[:count].tolist()
        return nearest

    def bound(self, anchor: int, point: Floats) -> Bound:
        """Write the way to a point as a sum of ways from neighbours to the anchor, and a rest."""
        key = anchor, point.tobytes()
        if key not in self._known:
            probes, stiffness, system, targets = self._system(anchor)
            targets[: len(point)] = stiffness * (point - self._probes[anchor])
            weights = nnls(system, targets, maxiter=1000)[0] if len(probes) > 1 else np.zeros(0)
            coefficients = np.concatenate([[1 + weights.sum()], -weights])
            rest = (
                point
                - self._probes[anchor]
                - coefficients @ (self._probes[probes] - self._probes[anchor])
            )
            slack = self._lipschitz * float(rest @ rest) ** 0.5
            noise = self._prices[probes] @ (coefficients - self._followed[probes]) ** 2
            score = coefficients @ self._rewards[probes] + slack + noise
            self._known[key] = Bound(probes, coefficients, slack, score)
        return self._known[key]

    def _system(self, anchor: int) -> tuple[Ints, Floats, Floats, Floats]:
        """The score as a sum of squares in the weights, below rows that press the rest to 0."""
        if anchor not in self._systems:
            here = self._probes[anchor]
            near = self.nearest(here, NEIGHBOURS_PER_DIMENSION * self._space.dimension + 1)
            probes = np.array(list(dict.fromkeys([anchor, 0, *near])))
            roots, followed = np.sqrt(self._prices[probes]), self._followed[probes]
            drops = self._rewards[anchor] - self._rewards[probes[1:]]
            stiffness = np.full(len(here), STIFFNESS * self._lipschitz / roots.min())
            ways = (here - self._probes[probes[1:]]) * stiffness
            system = np.vstack([ways.T, np.full(len(drops), roots[0]), np.diag(roots[1:])])
            of_anchor = roots[0] * (followed[0] - 1)
            of_others = -roots[1:] * followed[1:] - drops / (2 * roots[1:])
            targets = np.concatenate([np.zeros(len(here)), [of_anchor], of_others])
            self._systems[anchor] = probes, stiffness, system, targets
        return self._systems[anchor]
