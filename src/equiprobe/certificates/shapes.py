"""Tests of a declared shape of the mean rewards against the samples."""

import numpy as np
from scipy import linalg, sparse

from equiprobe.arrays import Floats, Ints
from equiprobe.certificates.cells import bernstein_radii
from equiprobe.certificates.checks import FALSE_ALARM, ROUNDING, at_profile
from equiprobe.certificates.tally import Moments
from equiprobe.errors import AssumptionError
from equiprobe.games import SampledConcaveGame
from equiprobe.games.structured import Rows, StructuredGame
from equiprobe.solvers.lp import minimise

# The test of linearity is sharpest at profiles with some tens of times this many calls.
TUNED_CALLS = 2.0


def check_noise(game: StructuredGame, seen: Moments) -> None:
    """The spread within profiles, against `noise_scale`, by the tail of a chi-squared sum."""
    freedom = (seen.counts - 1).sum()
    if game.noise_scale is None or freedom == 0:
        return
    level = np.log(len(game.players) / FALSE_ALARM * freedom * (freedom + 1))
    squares = seen.squares.sum(axis=1)
    if squares.max() > game.noise_scale**2 * (freedom + 2 * np.sqrt(freedom * level) + 2 * level):
        raise AssumptionError(
            f"the rewards of {game.players[squares.argmax()]} have a standard deviation of "
            f"{np.sqrt(squares.max() / freedom):.4g} within profiles, "
            f"against noise_scale={game.noise_scale:g}"
        )


def check_linear(game: StructuredGame, rows: Rows, features: Floats, seen: Moments) -> None:
    """Whether any linear function of `features` (profiles, D) lies near all the means seen."""
    if len(rows) <= features.shape[1]:
        return
    roots = seen.counts / np.sqrt(seen.counts + TUNED_CALLS)
    weighted = features * roots[:, None]
    solution = linalg.lstsq(weighted, (seen.means * roots).T, lapack_driver="gelsy", cond=1e-12)
    fitted = (features @ solution[0]).T
    misfits = (np.maximum(np.abs(seen.means - fitted) - _rounding(seen), 0) * roots) ** 2
    allowed = np.log1p(seen.counts / TUNED_CALLS).sum() + 2 * np.log(2 * len(fitted) / FALSE_ALARM)
    excess = misfits.sum(axis=1) / _scales(game) ** 2 / allowed
    # Under these weights every linear function sums to 0. The radii shrink with the noise that was
    # seen, so this second test is the sharper one where the range is generous.
    witness = (seen.means - fitted) * roots**2
    room = (np.abs(witness) * _radii(game, seen, FALSE_ALARM / 2)).sum(axis=1)
    excess = np.maximum(excess, misfits.sum(axis=1) / np.maximum(room, np.finfo(float).tiny))
    if excess.max() > 1:
        player = int(excess.argmax())
        worst = int(misfits[player].argmax())
        raise AssumptionError(
            f"the mean rewards of {game.players[player]} are not linear in the features: "
            f"{at_profile(game.profiles(rows[[worst]])[0])} they average "
            f"{seen.means[player, worst]:.4g} over {seen.counts[worst]:.0f} calls, where the best "
            f"linear fit gives {fitted[player, worst]:.4g}. Add features (a constant one, if there "
            f"is none), or use a SampledGame"
        )


def check_concave(game: SampledConcaveGame, rows: Rows, seen: Moments, fresh: Ints) -> None:
    """Compare each `fresh` profile with those that differ from it in one player's action."""
    radii = _radii(game, seen, FALSE_ALARM)
    for player, (lower, upper) in enumerate(
        zip(seen.means - radii, seen.means + radii, strict=True)
    ):
        others = np.delete(rows, game.own_columns(player), axis=1)
        line = np.unique(others, axis=0, return_inverse=True)[1].ravel()
        for each in np.unique(line[fresh]):
            on = np.flatnonzero(line == each)
            if lower[on].max() > upper[on].min():
                _check_slopes(game, player, rows[on], lower[on], upper[on])
                _check_chords(game, player, rows[on], lower[on], upper[on])


def _check_slopes(
    game: SampledConcaveGame, player: int, rows: Rows, lower: Floats, upper: Floats
) -> None:
    points = rows[:, game.own_columns(player)]
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    slopes = (lower[:, None] - upper) / np.maximum(distances, 1e-100)
    if slopes.max() > game.lipschitz[player]:
        pair = list(np.unravel_index(slopes.argmax(), slopes.shape))
        high, low = game.profiles(rows[pair])
        raise AssumptionError(
            f"from profile {low} to {high}, the mean reward of {game.players[player]} rises at a "
            f"slope of at least {slopes.max():.4g}, against the Lipschitz constant "
            f"lipschitz={game.lipschitz[player]:g}"
        )


def _check_chords(
    game: SampledConcaveGame, player: int, rows: Rows, lower: Floats, upper: Floats
) -> None:
    """No point may earn less than a lottery over the others that averages to it."""
    space, spread = game.spaces[player], lower.max() - upper.min()
    free = ((rows[:, game.own_columns(player)] - space.centre) / space.widths)[:, : space.dimension]
    points = np.column_stack([free, np.ones(len(rows))])
    suspects = np.flatnonzero(upper < lower.max())
    # One program finds the best such lottery for every suspect.
    lotteries = sparse.csr_array(sparse.kron(sparse.eye_array(len(suspects)), points.T))
    averages, costs = points[suspects].ravel(), (lower.max() - lower) / spread
    best = minimise(np.tile(costs, len(suspects)), lotteries, (averages, averages), tolerance=1e-9)
    if best is None:
        return
    dips = best.variables.reshape(len(suspects), -1) @ (lower - lower.max())
    dips -= upper[suspects] - lower.max()
    if dips.max() > ROUNDING * spread:
        raise AssumptionError(
            f"the mean reward of {game.players[player]} is not concave in their own action: "
            f"{at_profile(game.profiles(rows[[suspects[dips.argmax()]]])[0])} it is at least "
            f"{dips.max():.4g} below an average of actions around it. Use a SampledGame on a grid"
        )


def _scales(game: StructuredGame) -> Floats:
    """(K,): each player's noise is sub-Gaussian with this scale."""
    return np.minimum(np.diff(game.declared.limits).ravel() / 2, game.noise_scale or np.inf)


def _radii(game: StructuredGame, seen: Moments, alarm: float) -> Floats:
    """(K, n): how far the means may be from the truth, at all times, except with chance `alarm`."""
    profiles, counts = len(seen.counts), seen.counts
    # There are two tails here, and four in the Bernstein bound.
    level = np.log(
        6 * len(game.players) / alarm * profiles * (profiles + 1) * counts * (counts + 1)
    )
    radii: Floats = _scales(game)[:, None] * np.sqrt(2 * level / counts)
    if game.reward_range is not None:
        radii = np.minimum(radii, bernstein_radii(game.reward_range, seen, level))
    return radii + _rounding(seen)


def _rounding(seen: Moments) -> Floats:
    """(K, 1): what a simulator in single precision may be off by."""
    sizes: Floats = np.abs(seen.means).max(axis=1, keepdims=True)
    return ROUNDING * sizes
