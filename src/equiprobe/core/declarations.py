"""What a certificate assumes, and the tests of those assumptions against the samples."""

import math
import reprlib
from collections.abc import Callable, Container
from typing import Any

import numpy as np

from equiprobe.confidence.moments import Moments, Tally
from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.errors import AssumptionError, InputError
from equiprobe.core.sampled import SampledGame
from equiprobe.core.validation import as_floats, with_rounding
from equiprobe.families.table.certificate.cells import mean_radii
from equiprobe.theory.classes.certificate.likelihood import log_surprise

# The chance that a statistical check ever accuses a game whose declarations are true.
FALSE_ALARM = 1e-6
# Declared identities may be off by this fraction of the range, as single precision leaves them.
ROUNDING = 1e-6
SHOWN_PLAYERS = 50
# The test of seats is sharpest at profiles with some tens of times this many calls.
TUNED_CALLS = 20.0
# The declarations that a method may use to save calls, or may leave aside.
SAVINGS = ("deterministic", "noise_scale", "constant_sum", "symmetric")


def declared_assumptions(game: SampledGame, used: Container[str] = SAVINGS) -> tuple[str, ...]:
    """What the bounds rest on, in plain words, if of the `SAVINGS` they use only these."""
    exact = game.deterministic and "deterministic" in used
    said = ["Calls are independent, and a profile's rewards keep one distribution throughout."]
    if exact:
        said = ["A profile always gives the same rewards."]
    if game.reward_range is not None:
        ranges = [f"between {low:.15g} and {high:.15g}" for low, high in game.reward_range]
        if len(set(ranges)) == 1:
            said.append(f"Every reward lies {ranges[0]}.")
        else:
            said += map("Every reward of {} lies {}.".format, game.players, ranges)
    if game.noise_scale is not None and not game.deterministic and "noise_scale" in used:
        said.append(f"The noise in a reward is sub-Gaussian with scale {game.noise_scale:g}.")
    if game.constant_sum is not None and "constant_sum" in used:
        said.append(f"The rewards of every call add up to {game.constant_sum:.15g}.")
    if game.symmetric and "symmetric" in used:
        said.append("Swapping the two players' actions swaps their mean rewards.")
    return tuple(said)


class RewardReader:
    """Turns what a simulator returned into rewards, or says what is wrong with it.

    Args:
        profile_of: What a decision plays, for messages. By default a decision is a cell.
    """

    def __init__(self, game: SampledGame, profile_of: Callable[[int], Any] | None = None) -> None:
        self._game = game
        self._profile_of = profile_of or game.actions.profile
        self._largest = np.finfo(np.float64).max
        self._low, self._high = np.clip(game.limits.T, -self._largest, self._largest)
        self._least, self._most = self._low, self._high
        if game.reward_range is not None:
            self._least, self._most = with_rounding(game.reward_range).T.clip(
                -self._largest, self._largest
            )
        self._ranges = np.column_stack([self._low, self._high]).tolist()

    def read(self, decisions: Ints, returned: Any, batched: bool) -> Floats:
        """Rewards (n, K) from the calls for these decisions: one call, unless `batched`."""
        if not batched and self._is_plainly_sound(returned):
            return np.array([returned], dtype=float)
        player_count = len(self._low)
        try:
            rewards = as_floats(returned, "rewards")
        except InputError:
            raise self._misshapen(decisions, returned, batched) from None
        expected = (len(decisions), player_count) if batched else (player_count,)
        if rewards.shape != expected and not (player_count == 1 and rewards.shape == expected[:-1]):
            raise self._misshapen(decisions, rewards if batched else returned, batched)
        rewards = rewards.reshape(-1, player_count)
        allowed = (self._least <= rewards) & (rewards <= self._most)
        if not allowed.all():
            row, player = np.argwhere(~allowed)[0]
            raise self._out_of_range(decisions[row], player, float(rewards[row, player]))
        if self._game.constant_sum is not None:
            excess = np.abs(rewards.sum(axis=1) - self._game.constant_sum)
            if excess.any() and (faults := excess > _rounding(self._game, rewards.T)).any():
                row = int(faults.argmax())
                raise AssumptionError(
                    f"{self._at(decisions[row])} the rewards {rewards[row].tolist()} add up to "
                    f"{rewards[row].sum():.10g}, against constant_sum={self._game.constant_sum:g}; "
                    f"correct it or leave it out"
                )
        # A deterministic game's bounds are exact, and need no range where they have a reward.
        return rewards if self._game.deterministic else rewards.clip(self._low, self._high)

    def _is_plainly_sound(self, returned: Any) -> bool:
        """Passes most single calls, several times faster than arrays can. It refuses nothing."""
        values = returned.tolist() if type(returned) is np.ndarray else returned
        if type(values) not in (tuple, list) or len(values) != len(self._ranges):
            return False
        for value, (low, high) in zip(values, self._ranges, strict=True):
            if not (isinstance(value, (float, int)) and low <= value <= high):
                return False
        return self._game.constant_sum in (None, sum(values))

    def _at(self, decision: int) -> str:
        return at_profile(self._profile_of(decision))

    def _misshapen(self, decisions: Ints, returned: Any, batched: bool) -> InputError:
        if batched:
            found = f"shape {returned.shape}" if isinstance(returned, np.ndarray) else None
            return InputError(
                f"for a batch of {len(decisions)} profiles, starting {self._at(decisions[0])}, "
                f"the simulator must return numbers of shape {(len(decisions), len(self._low))}, "
                f"one reward per player, but it returned {found or reprlib.repr(returned)}"
            )
        return InputError(
            f"{self._at(decisions[0])} the simulator returned {reprlib.repr(returned)}; "
            f"it must return {len(self._low)} rewards, one number per player"
        )

    def _out_of_range(self, decision: int, player: int, reward: float) -> InputError:
        fault = f"{self._at(decision)} the reward of {self._game.players[player]} is"
        if np.isnan(reward):
            return InputError(f"{fault} nan (NaN, not a number)")
        if self._game.reward_range is None:
            return AssumptionError(f"{fault} {reward}, which is not finite")
        return AssumptionError(
            f"{fault} {reward}, outside reward_range "
            f"({self._low[player]:.15g}, {self._high[player]:.15g}); widen the range"
        )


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


def check_replay(game: SampledGame, profile: Any, first: Floats, again: Floats) -> None:
    """Test determinism: a profile's first rewards (K,) against those of later calls (n, K)."""
    # Only the order of a floating-point sum may differ between two runs.
    faults = np.argwhere(np.abs(again - first) > 1e-12 * np.abs(first).max())
    if len(faults):
        row, player = faults[0]
        raise _not_repeated(
            at_profile(profile), game.players[player], first[player], again[row, player]
        )


def _not_repeated(where: str, player: str, earlier: float, later: float) -> AssumptionError:
    return AssumptionError(
        f"{where} the reward of {player} was {earlier:.12g} and then {later:.12g}, "
        f"against deterministic=True; leave that out, and give reward_range or noise_scale"
    )


def _check_repeats(game: SampledGame, tally: Tally, cells: Ints, rewards: Floats) -> None:
    counts, means, _ = tally.at(cells)
    # Only the order of a floating-point sum may differ between two runs.
    faults = np.argwhere(np.abs(rewards.T - means) > 1e-12 * np.abs(means).max())
    if len(faults):
        player, row = faults[-1]
        reward = rewards[row, player]
        earlier = (counts[row] * means[player, row] - reward) / (counts[row] - 1)
        raise _not_repeated(_at(game, cells[row]), game.players[player], earlier, reward)


def check_spread(game: SampledGame, seen: Moments, at: Callable[[int], str]) -> None:
    """Sums of squares of sub-Gaussian noise have tails no heavier than chi-squared ones.

    `seen` has every profile with samples, and `at` says where one of them is.
    """
    repeated = np.flatnonzero(seen.counts > 1)
    if game.noise_scale is None or not len(repeated):
        return
    # The last column pools all the profiles, which finds a modest excess long before one can.
    freedom = np.append(seen.counts[repeated] - 1, (seen.counts[repeated] - 1).sum())
    squares = np.column_stack([seen.squares[:, repeated], seen.squares.sum(axis=1)])
    rivals = np.append(np.full(len(repeated), len(repeated) * (len(repeated) + 1.0)), 1)
    level = np.log(2 * len(squares) / FALSE_ALARM * rivals * freedom * (freedom + 1))
    allowed = freedom + 2 * np.sqrt(freedom * level) + 2 * level
    if (np.sqrt(squares / allowed) > game.noise_scale).any():
        player = int((squares / allowed).max(axis=1).argmax())
        worst = int((squares / allowed)[player, :-1].argmax())
        spreads = np.sqrt(squares[player] / freedom)
        raise AssumptionError(
            f"{at(repeated[worst])} the rewards of {game.players[player]} have a standard "
            f"deviation of {spreads[worst]:.4g} over {freedom[worst] + 1:.0f} calls "
            f"({spreads[-1]:.4g} over all profiles), against noise_scale={game.noise_scale:g}; "
            f"raise it"
        )


def check_tails(
    game: SampledGame, seen: Moments, places: Ints, rewards: Floats, at: Callable[[int], str]
) -> None:
    """Heavy tails can keep within the spread. `seen` counts these rewards, at these places."""
    if game.noise_scale is None:
        return
    profiles, counts = len(seen.counts), seen.counts[places, None]
    tests = 2 * len(game.players) * profiles * (profiles + 1.0) * counts**2 * (counts + 1)
    distances = np.abs(rewards - seen.means.T[places])
    room = game.noise_scale * np.sqrt(2 * np.log(tests / FALSE_ALARM)) + 1e-14 * np.abs(rewards)
    for row, player in np.argwhere(distances > room)[:1]:
        raise AssumptionError(
            f"{at(places[row])} the reward of {game.players[player]} is "
            f"{rewards[row, player]:.6g}, which is {distances[row, player]:.4g} from its mean, "
            f"against noise_scale={game.noise_scale:g}. Where tails are heavy, the standard "
            f"deviation is no such scale; give reward_range instead"
        )


def noise_scales(game: SampledGame) -> Floats:
    """(K,): each player's noise is sub-Gaussian with this scale."""
    return np.minimum(np.diff(game.limits).ravel() / 2, game.noise_scale or np.inf)


def _check_symmetry(game: SampledGame, tally: Tally, cells: Ints) -> None:
    """Each payoff against its mirror image, by intervals that shrink with the noise seen."""
    mirrors = game.actions.mirrored(cells)
    both_seen = tally.counts[mirrors] > 0
    cells, mirrors = cells[both_seen], mirrors[both_seen]
    here, there = tally.at(cells), tally.at(mirrors)
    room = mean_radii(game, here, FALSE_ALARM) + mean_radii(game, there, FALSE_ALARM)[::-1]
    apart = np.abs(here.means - there.means[::-1])
    for player, row in np.argwhere(apart > room + _rounding(game, here.means))[:1]:
        raise _asymmetry(game, tally, cells[row], player)


def _check_seats(game: SampledGame, tally: Tally, cells: Ints) -> None:
    """All the payoffs with samples against their mirror images at once, by likelihood ratios."""
    cells = np.unique(np.minimum(cells, game.actions.mirrored(cells)))
    mirrors = game.actions.mirrored(cells)
    here, there = tally.at(cells), tally.at(mirrors)
    apart = (np.abs(here.means - there.means[::-1]) - _rounding(game, here.means)).clip(0)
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


def _rounding(game: SampledGame, rewards: Floats) -> Floats:
    """The error that rounding can leave in each column of rewards (K, n)."""
    size: Floats = np.abs(rewards).max(axis=0)
    width = np.diff(game.limits).max()
    if np.isinf(width):
        return ROUNDING * size
    # Here a generous range costs no calls, so it must not loosen the checks.
    if game.deterministic or game.noise_scale is not None:
        width = np.clip(size, min(width, 1), width)
    error: Floats = ROUNDING * width + 1e-14 * size
    return error


def _at(game: SampledGame, cell: int) -> str:
    return at_profile(game.actions.profile(cell))


def at_profile(profile: Any) -> str:
    """Where a fault was seen. A profile of many players is cut short."""
    if isinstance(profile, tuple) and len(profile) > SHOWN_PLAYERS:
        return f"at profile {str(profile[:SHOWN_PLAYERS])[:-1]}, ...)"
    return f"at profile {profile}"
