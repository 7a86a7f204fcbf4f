"""The tests of a table's declarations that need several samples. See docs/proofs/checks.md."""

import math

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.confidence.betting import log_surprise
from equiprobe.confidence.moments import Tally
from equiprobe.core.declarations import (
    FALSE_ALARM,
    at_profile,
    check_spread,
    check_tails,
    noise_scales,
    not_repeated,
    rounding_error,
)
from equiprobe.core.errors import AssumptionError
from equiprobe.core.sampled import SampledGame
from equiprobe.families.table.certificate.cells import mean_radii

# The test of seats is sharpest at profiles with some tens of times this many calls.
TUNED_CALLS = 20.0


def check_declarations(game: SampledGame, tally: Tally, cells: Ints, rewards: Floats) -> None:
    """Test the declarations that only several samples can contradict, once these are counted."""
    if game.deterministic:
        _check_repeats(game, tally, cells, rewards)
    elif game.noise_scale is not None or game.symmetric:
        played = np.flatnonzero(tally.counts)
        seen, at = tally.at(played), lambda place: _at(game, int(played[place]))
        check_spread(game, seen, at)
        check_tails(game, seen, played.searchsorted(cells), rewards, at)
        if game.symmetric:
            _check_seats(game, tally, played)
    if game.symmetric:
        _check_symmetry(game, tally, np.unique(cells))


def _check_repeats(game: SampledGame, tally: Tally, cells: Ints, rewards: Floats) -> None:
    counts, means, _ = tally.at(cells)
    # Only the order of a floating-point sum may differ between two runs.
    faults = np.argwhere(np.abs(rewards.T - means) > 1e-12 * np.abs(means).max())
    if len(faults):
        player, row = faults[-1]
        reward = rewards[row, player]
        earlier = (counts[row] * means[player, row] - reward) / (counts[row] - 1)
        raise not_repeated(_at(game, cells[row]), game.players[player], earlier, reward)


def _check_symmetry(game: SampledGame, tally: Tally, cells: Ints) -> None:
    """Each payoff against its mirror image, by intervals that shrink with the noise seen."""
    mirrors = game.actions.mirrored(cells)
    both_seen = tally.counts[mirrors] > 0
    cells, mirrors = cells[both_seen], mirrors[both_seen]
    here, there = tally.at(cells), tally.at(mirrors)
    room = mean_radii(game, here, FALSE_ALARM) + mean_radii(game, there, FALSE_ALARM)[::-1]
    apart = np.abs(here.means - there.means[::-1])
    for player, row in np.argwhere(apart > room + rounding_error(game, here.means))[:1]:
        raise _asymmetry(game, tally, cells[row], player)


def _check_seats(game: SampledGame, tally: Tally, cells: Ints) -> None:
    """All the payoffs with samples against their mirror images at once, by likelihood ratios."""
    cells = np.unique(np.minimum(cells, game.actions.mirrored(cells)))
    mirrors = game.actions.mirrored(cells)
    here, there = tally.at(cells), tally.at(mirrors)
    apart = (np.abs(here.means - there.means[::-1]) - rounding_error(game, here.means)).clip(0)
    counts = np.array([here.counts, there.counts])
    weights, costs = counts**2 / (counts + TUNED_CALLS), np.log1p(counts / TUNED_CALLS)
    # On the diagonal one call gives both payoffs, whose errors may add up.
    shared = 1 + (cells == mirrors)
    fits = (apart / noise_scales(game)[0]) ** 2 * weights.prod(axis=0) / weights.sum(axis=0)
    log_ratios = (fits - costs.sum(axis=0)) / (2 * shared)
    pairs = math.comb(game.actions.shape[0] + 1, 2)
    if log_surprise(log_ratios, pairs).max() >= math.log(2 / FALSE_ALARM):
        player, row = divmod(int(log_ratios.argmax()), len(cells))
        raise _asymmetry(game, tally, cells[row], player)


def _asymmetry(game: SampledGame, tally: Tally, cell: int, player: int) -> AssumptionError:
    mirror = game.actions.mirrored(np.array([cell]))[0]
    means = tally.at(np.array([cell, mirror])).means
    return AssumptionError(
        f"{_at(game, cell)} {game.players[player]} earns {means[player, 0]:.6g} on average, but "
        f"{_at(game, mirror)} {game.players[1 - player]} earns {means[1 - player, 1]:.6g}, "
        f"against symmetric=True; leave that out, or draw the seats at random in the simulator"
    )


def _at(game: SampledGame, cell: int) -> str:
    return at_profile(game.actions.profile(cell))
