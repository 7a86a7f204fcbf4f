"""The primal-dual predictor-corrector step of Mehrotra (1992), for interior-point methods."""

from collections.abc import Callable

import numpy as np

from equiprobe.arrays import Floats

# From the wanted change in each product `primal * dual`, to the primal and the dual step.
Newton = Callable[[Floats], tuple[Floats, Floats]]


def longest_step(values: Floats, change: Floats) -> float:
    """The step, at most 1, along `change` that stops just short of making a value zero."""
    return 0.995 / max(0.995, float((-change / values).max()))


def predict_and_correct(primal: Floats, dual: Floats, newton: Newton) -> tuple[Floats, Floats]:
    """Mehrotra's direction: aim for zero products, then as near as that aim proved possible."""
    products = primal * dual
    primal_step, dual_step = newton(-products)
    reached = (primal + longest_step(primal, primal_step) * primal_step) @ (
        dual + longest_step(dual, dual_step) * dual_step
    )
    centre = (reached / products.sum()) ** 3 * products.mean()
    return newton(centre - products - primal_step * dual_step)


def factorise(gram: Floats, diagonal: Floats) -> Callable[[Floats], Floats]:
    """A solver for a Gram matrix plus a positive diagonal, raised as far as rounding demands."""
    from scipy import linalg

    diagonal, jitter = diagonal + gram.diagonal(), 1e-15
    while True:
        np.fill_diagonal(gram, diagonal * (1 + jitter))
        try:
            factor = linalg.cho_factor(gram.T, lower=True, check_finite=False)
        except linalg.LinAlgError:
            jitter *= 30
        else:
            return lambda target: linalg.cho_solve(factor, target, check_finite=False)
