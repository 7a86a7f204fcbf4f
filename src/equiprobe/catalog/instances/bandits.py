"""Instances made of coins: Propositions 3.2, 3.4 and A.11."""

import itertools

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats
from equiprobe.catalog.classes import following, needle_bandit
from equiprobe.catalog.instances.arguments import Seed, as_generator, as_samples
from equiprobe.catalog.parts import count_within, within
from equiprobe.core.errors import InputError
from equiprobe.theory.classes.game import SampledClass
from equiprobe.theory.classes.kinds import GameClass
from equiprobe.theory.classes.tables import as_table, check_size, reward_bit_laws


def needle_game(arms: int = 10, levels: int = 4, truth: int = 0) -> SampledClass:
    """Proposition 3.4: `needle_bandit` as a class of games with one player."""
    coins = needle_bandit(arms, levels).models
    return following(GameClass.bernoulli(coins.payoffs, names=coins.names), truth)


def moss(means: ArrayLike, samples: int, rng: Seed = None) -> Floats:
    """The bandit algorithm behind Proposition 3.2's rate, by Audibert and Bubeck (2009).

    Args:
        means: (..., arms), each coin's chance of a 1. Every row is a run of its own.
        samples: The pulls in a run (T); at least the number of arms.
        rng: A generator or a seed.

    Returns:
        (..., arms), each arm's share of the pulls, which is the policy to play.
    """
    table = np.atleast_1d(as_table(means, "means"))
    if table.min() < 0 or table.max() > 1:
        raise InputError("means must be between 0 and 1")
    arms, generator = table.shape[-1], as_generator(rng)
    total, chances = as_samples(samples, least=arms), table.ravel()
    # The bonus after n pulls is bonuses[n - 1], and 0 from an arm's fair share on.
    counts = np.arange(1, total // arms + 2)
    bonuses = np.sqrt(np.maximum(np.log(total / (arms * counts)), 0) / counts)
    pulls, wins = np.ones(len(chances), np.intp), 1.0 * (generator.random(len(chances)) < chances)
    # The jitter breaks ties, which would otherwise favour the first arm.
    jitter = 1e-12 * generator.random(len(chances))
    indices, firsts = wins + bonuses[0] + jitter, np.arange(0, len(chances), arms)
    for _ in range(total - arms):
        arm = firsts + indices.reshape(-1, arms).argmax(axis=1)
        wins[arm] += generator.random(len(arm)) < chances[arm]
        pulls[arm] = count = pulls[arm] + 1
        indices[arm] = wins[arm] / count + bonuses.take(count - 1, mode="clip") + jitter[arm]
    return (pulls / total).reshape(table.shape)


def opt_out_games(players: int = 2, arms: int = 4, margin: float = 0.25) -> GameClass:
    """Proposition A.11: anyone can cancel the game, so an equilibrium is known without a sample.

    If someone plays 0, all earn 0. Otherwise each earns 1 or -1, with mean 0 in the first game.
    In each other game, one action of one player has the mean `margin`.

    Args:
        players: At least 2, as a lone player would gain by joining in (K).
        arms: Each player's actions besides 0 (A).
        margin: Between 0 and 1. About 2 * arms / gamma is the hardest for a single agent.
    """
    players, arms = count_within(players, "players", 2, 8), count_within(arms, "arms", 1, 200)
    shape = (1 + players * arms, *[arms + 1] * players)
    check_size((*shape, 2**players + 1), "the table of observations")
    profiles = np.indices(shape[1:])
    is_on = profiles.all(axis=0)
    needles = list(itertools.product(range(players), range(1, arms + 1)))
    payoffs = np.zeros((shape[0], *profiles.shape))
    for game, (player, arm) in enumerate(needles, start=1):
        payoffs[game, player] = within(margin, "margin", 0, 1) * (is_on & (profiles[player] == arm))
    laws = np.zeros((*shape, 2**players + 1))
    laws[..., :-1] = reward_bit_laws((1 + payoffs) / 2, "payoffs", has_players=True)
    laws[:, ~is_on] = np.eye(2**players + 1)[-1]
    return GameClass(
        laws,
        payoffs,
        names=["even", *(f"player {player} gains by {arm}" for player, arm in needles)],
        outcomes=[*map("".join, itertools.product("-+", repeat=players)), "cancelled"],
    )
