"""The distribution p with the most entropy such that `G @ p <= 0`, through its dual.

That p is proportional to `exp(-multipliers @ G)`, for the multipliers >= 0 that minimise the
logarithm of the normalising constant. There is one multiplier a row, however many cells there are.
"""

from collections.abc import Callable

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.solvers.scaling import TOLERANCE

RESTARTS = 3


def gradient_most_entropy(
    gains: Callable[[Floats], Floats],
    cell_gains: Callable[[Floats], Floats],
    count: int,
    max_steps: int,
) -> tuple[Floats, Floats]:
    """The distribution and its `count` multipliers by L-BFGS-B, from `G @ p` and `weights @ G`.

    This is quick and needs no matrix, but stops short where the constraints leave no interior.
    """
    from scipy import optimize

    def dual(moved: Floats, logs: Floats) -> tuple[float, Floats]:
        shift = -cell_gains(moved)
        change = _log_mean_exp(logs, shift)
        return change, -gains(np.exp(logs + shift - change))

    multipliers = np.zeros(count)
    logs = _normalise(cell_gains(multipliers))
    # Each restart measures the objective from where the last ended, which wins back its precision.
    for _ in range(RESTARTS):
        result = optimize.minimize(
            dual,
            np.zeros(count),
            args=(logs,),
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(-multipliers, np.inf),
            options={
                "maxiter": max_steps,
                "ftol": 0,
                "gtol": TOLERANCE / 100,
                "maxcor": 5,
            },
        )
        multipliers = multipliers + result.x
        logs = _normalise(-cell_gains(multipliers))
        if result.nit in (0, max_steps):
            break
    return np.exp(logs), multipliers


def _normalise(logs: Floats) -> Floats:
    return logs - _log_sum_exp(logs)


def _log_sum_exp(logs: Floats) -> float:
    top = logs.max()
    return float(top + np.log(np.exp(logs - top).sum()))


def _log_mean_exp(logs: Floats, shift: Floats) -> float:
    """The logarithm of the mean of `exp(shift)` under `exp(logs)`, precise even when tiny."""
    if shift.max() < 100:
        mean = np.exp(logs) @ np.expm1(shift)
        if mean > -0.5:
            return float(np.log1p(mean))
    return _log_sum_exp(logs + shift)
