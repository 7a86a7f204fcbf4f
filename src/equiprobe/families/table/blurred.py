"""The program that steers a product policy: least blurred maxima, with a pull toward an aim."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize, nnls

from equiprobe.core.arrays import Floats

# Up to this many options an exact method is quickest. Its time grows with their cube.
EXACT_OPTIONS = 64
EXACT_STEPS_AN_OPTION = 30
DESCENT_STEPS = 200
# A weight this many times the slopes makes a square act as a constraint, or as a straight line.
HEAVY = 300.0


class BlurredProgram(NamedTuple):
    """Minimise sum(t) + sum(max(slopes @ x + offsets - t, 0)^2 / blur + pull * (x - aim)^2) / 2.

    Each slot has one level t, near its highest entry, and its part of x is a mixture.

    Attributes:
        own: (options, slots), marks each option's slot.
    """

    slopes: Floats
    offsets: Floats
    blur: Floats
    pull: Floats
    aim: Floats
    own: Floats

    def solve(self, start: Floats) -> Floats:
        """A good x, up to a factor in each slot."""
        if len(start) <= EXACT_OPTIONS:
            with suppress(RuntimeError):  # it ran out of steps
                return self.exactly()
        return self.by_descent(start)

    def exactly(self) -> Floats:
        """By nonnegative least squares in x, each entry's slack, and the levels plus a constant."""
        slopes, offsets, blur, pull, aim, own = self
        (count, slots), heavy = own.shape, HEAVY * (1 + np.abs(slopes).max())
        matrix = np.zeros((2 * (count + slots), 2 * count + slots))
        matrix[:count] = np.hstack([slopes, np.eye(count), -own]) / np.sqrt(blur)[:, None]
        matrix[count:-slots, :count] = np.vstack([np.diag(np.sqrt(pull)), heavy * own.T])
        matrix[-slots:, -slots:] = np.eye(slots) / np.sqrt(heavy)
        target = np.concatenate([-(offsets + heavy) / np.sqrt(blur), np.sqrt(pull) * aim])
        target = np.append(target, np.repeat([heavy, 0], slots))
        unknowns: Floats = nnls(matrix, target, maxiter=EXACT_STEPS_AN_OPTION * count)[0]
        return unknowns[:count]

    def by_descent(self, start: Floats) -> Floats:
        """By L-BFGS-B, in units in which x and the levels matter about equally."""
        slopes, offsets, blur, pull, aim, own = self
        count, slots = own.shape
        unit = 1 / np.sqrt(pull + slopes.var(axis=0))

        def cost(unknowns: Floats) -> tuple[float, Floats]:
            masses, levels = unit * unknowns[:count], unknowns[count:]
            totals = own @ (masses @ own) + 1e-12
            x = masses / totals
            excess = np.maximum(slopes @ x + offsets - own @ levels, 0)
            value = levels.sum() + (excess @ (excess / blur) + pull @ (x - aim) ** 2) / 2
            rises = (excess / blur) @ slopes + pull * (x - aim)
            rises = (rises - own @ ((rises * x) @ own)) * unit / totals
            return value, np.concatenate([rises, 1 - (excess / blur) @ own])

        unknowns = np.append(start / unit, np.full(slots, -1.0))
        bounds = Bounds(np.append(np.zeros(count), np.full(slots, -np.inf)), np.inf)
        found = minimize(
            cost,
            unknowns,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"maxfun": DESCENT_STEPS, "ftol": 1e-5},
        )
        masses: Floats = unit * found.x[:count]
        return masses
