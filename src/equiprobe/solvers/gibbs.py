"""The distribution p with the most entropy such that `G @ p <= 0`, through its dual.

That p is proportional to `exp(-multipliers @ G)`, for the multipliers >= 0 that minimise the
logarithm of the normalising constant. There is one multiplier a row, however many cells there are.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from equiprobe.arrays import Floats
from equiprobe.solvers.scaling import TOLERANCE
from equiprobe.solvers.zero_sum import longest_step

LAST_BARRIER = 1e-17
MAX_NEWTON_STEPS = 300
MAX_GRADIENT_STEPS = 1_000
RESTARTS = 3


def newton_gibbs(matrix: Floats | sparse.csc_array) -> Floats:
    """The distribution, by a primal-dual barrier method on the multipliers.

    Equilibrium constraints often leave no interior, and the best multipliers are then infinite.
    A quadratic penalty that shrinks with the barrier keeps them finite, and lets each row be
    exceeded by only `barrier * multiplier`.
    """
    count = matrix.shape[0]
    barrier = 1 / max(count, 1)
    multipliers, slacks = np.ones(count), np.full(count, barrier)
    logs = _normalise(-multipliers @ matrix)
    for _ in range(MAX_NEWTON_STEPS if count else 0):
        policy = np.exp(logs)
        gains = matrix @ policy
        solve = _factorise(_covariance(matrix, policy, gains), slacks / multipliers + barrier)
        descent = gains + barrier * (1 / multipliers - multipliers)
        step = solve(descent)
        if descent @ step <= barrier * count:
            if barrier <= LAST_BARRIER:
                break
            barrier /= 10
            descent = gains + barrier * (1 / multipliers - multipliers)
            step = solve(descent)
        shift, length = -step @ matrix, longest_step(multipliers, step)
        while length > 1e-12:
            moved = length * step
            penalty = moved @ (multipliers + moved / 2) - np.log1p(moved / multipliers).sum()
            if _log_mean_exp(logs, length * shift) + barrier * penalty <= -0.01 * descent @ moved:
                break
            length /= 2
        else:
            # Rounding hides any further progress at this barrier.
            if barrier <= LAST_BARRIER:
                break
            barrier /= 10
        slack_step = (barrier - slacks * step) / multipliers - slacks
        slacks = slacks + longest_step(slacks, slack_step) * slack_step
        multipliers, logs = multipliers + length * step, _normalise(logs + length * shift)
    return np.exp(logs)


def gradient_gibbs(
    gains: Callable[[Floats], Floats], cell_gains: Callable[[Floats], Floats], count: int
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
                "maxiter": MAX_GRADIENT_STEPS,
                "ftol": 0,
                "gtol": TOLERANCE / 100,
                "maxcor": 5,
            },
        )
        multipliers = multipliers + result.x
        logs = _normalise(-cell_gains(multipliers))
        if result.nit in (0, MAX_GRADIENT_STEPS):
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


def _covariance(matrix: Floats | sparse.csc_array, policy: Floats, means: Floats) -> Floats:
    scaled = matrix * np.sqrt(policy)
    moments = scaled @ scaled.T
    dense: Floats = moments if isinstance(moments, np.ndarray) else moments.toarray()
    dense -= np.outer(means, means)
    return dense


def _factorise(covariance: Floats, diagonal: Floats) -> Callable[[Floats], Floats]:
    """A solver for the matrix plus a diagonal, which is raised as far as rounding demands."""
    from scipy import linalg

    variances, jitter = np.abs(covariance.diagonal()), 1e-15
    while True:
        np.fill_diagonal(covariance, variances + diagonal + jitter * variances.max())
        try:
            factor = linalg.cho_factor(covariance, check_finite=False)
        except linalg.LinAlgError:
            jitter *= 100
        else:
            return lambda target: linalg.cho_solve(factor, target, check_finite=False)
