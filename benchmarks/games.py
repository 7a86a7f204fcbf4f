"""The eight benchmark games: tables of mean payoffs in [0, 1], sampled as 0/1 rewards."""

import ast
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.core.normal_form import NormalFormGame
from equiprobe.core.sampled import SampledGame

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "open_spiel"
# The share of each cell's mean over players that the competitive game loses.
COMMON_INTEREST_REMOVED = 0.8


class MissingDataError(FileNotFoundError):
    """A real table is not on this computer, so its game has to be skipped."""


class Benchmark(NamedTuple):
    """A game to learn, and the truth to judge the answer by."""

    name: str
    concept: str
    truth: NormalFormGame
    game: SampledGame


def coin_game(
    means: Floats, *, one_winner: bool = False, symmetric: bool = False, declare: bool = True
) -> SampledGame:
    """A batched simulator that pays 0 or 1, with the mean payoffs (K, A1, ..., AK).

    Args:
        means: Each player's chance of a 1 at each profile.
        one_winner: Two players, and exactly one of them gets the 1. Otherwise each has a coin.
        symmetric: The means are those of a symmetric game.
        declare: Tell the learner of those two facts. The simulator is the same either way.
    """
    return SampledGame(
        partial(_toss_for_a_winner if one_winner else _toss_for_each, means),
        means.shape[1:],
        (0, 1),
        batched=True,
        constant_sum=1 if one_winner and declare else None,
        symmetric=symmetric and declare,
    )


def benchmark(name: str, seed: int = 0, *, declare: bool = True) -> Benchmark:
    """One of `NAMES`. The seed draws the random tables; `declare` is as in `coin_game`.

    Raises:
        MissingDataError: The game is a real table, and its file is absent.
    """
    recipe = _RECIPES[name]
    means = recipe.means(np.random.default_rng(seed))
    game = coin_game(
        means, one_winner=recipe.one_winner, symmetric=recipe.symmetric, declare=declare
    )
    return Benchmark(name, recipe.concept, NormalFormGame(means), game)


def _toss_for_each(means: Floats, profiles: Ints, rng: np.random.Generator) -> Floats:
    chances = means[:, *profiles.T].T
    return (rng.random(chances.shape) < chances).astype(float)


def _toss_for_a_winner(means: Floats, profiles: Ints, rng: np.random.Generator) -> Floats:
    first_wins = _toss_for_each(means[:1], profiles, rng)
    return np.hstack([first_wins, 1 - first_wins])


def _data_file(name: str) -> Path:
    if not (DATA / name).is_file():
        raise MissingDataError(f"{name} is not in {DATA}")
    return DATA / name


def contest(win_odds: Floats) -> Floats:
    """Both players' means, from the first one's chances of winning."""
    return np.stack([win_odds, 1 - win_odds])


def _symmetric_contest(win_odds: Floats) -> Floats:
    """A measured table is a little off: agents do not beat themselves exactly half the time."""
    return contest((1 + win_odds - win_odds.T) / 2)


def _soccer(rng: np.random.Generator) -> Floats:
    return _symmetric_contest(np.loadtxt(_data_file("soccer.txt")))


def _bots(rng: np.random.Generator) -> Floats:
    lines = _data_file("bot_table_file.txt").read_text().splitlines()
    scores = {(row, column): score for row, column, score in map(ast.literal_eval, lines)}
    names = sorted({row for row, _ in scores})
    table = np.array([[scores[row, column] for column in names] for row in names])
    return _symmetric_contest((1 + table / 1000) / 2)


def _zero_sum(count: int, rng: np.random.Generator) -> Floats:
    return contest(rng.random((count, count)))


def _uniform(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    return rng.random((len(shape), *shape))


def competitive_means(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """A uniform game with hardly any profile that is good for everyone."""
    means = _uniform(shape, rng)
    means -= COMMON_INTEREST_REMOVED * means.mean(axis=0)
    return (means - means.min()) / np.ptp(means)


class _Recipe(NamedTuple):
    concept: str
    means: Callable[[np.random.Generator], Floats]
    one_winner: bool = False
    symmetric: bool = False


_RECIPES = {
    "soccer": _Recipe("nash", _soccer, one_winner=True, symmetric=True),
    "bots": _Recipe("nash", _bots, one_winner=True, symmetric=True),
    "zero-sum-10x10": _Recipe("nash", partial(_zero_sum, 10), one_winner=True),
    "zero-sum-40x40": _Recipe("nash", partial(_zero_sum, 40), one_winner=True),
    "uniform-10x10": _Recipe("cce", partial(_uniform, (10, 10))),
    "uniform-5x5x5": _Recipe("cce", partial(_uniform, (5, 5, 5))),
    "competitive-5x5x5": _Recipe("cce", partial(competitive_means, (5, 5, 5))),
    "uniform-6x6x6x6": _Recipe("cce", partial(_uniform, (6, 6, 6, 6))),
}
NAMES = tuple(_RECIPES)
