"""Known Markov games for benchmarks and tests, and simulators of them."""

import numpy as np
from scipy import sparse

import equiprobe as ep
from equiprobe.arrays import Floats


def random_markov_game(
    rng: np.random.Generator, states: int, steps: int, shape: tuple[int, ...], opposed: bool = False
) -> ep.MarkovGame:
    """Uniform transition rows and mean rewards, with returns in [0, 1] and one first state."""
    transitions = rng.dirichlet(np.ones(states), (steps, states, *shape))
    rewards = rng.random((len(shape), steps, states, *shape))
    if opposed:
        rewards[1] = 1 - rewards[0]
    return ep.MarkovGame(transitions, rewards / steps, np.eye(states)[0])


def tempting_first_step(gain: float) -> tuple[ep.MarkovGame, Floats]:
    """A game and its advice. Player 0 gains this much by leaving the advice at step 0 alone.

    At each of three later steps both players earn 1 if they match, and a fair coin tells them how.
    """
    rewards, advice = np.zeros((2, 4, 1, 2, 2)), np.zeros((4, 1, 2, 2))
    rewards[0, 0, 0, 1], rewards[:, 1:] = gain, np.eye(2)
    advice[0, 0, 0, 0], advice[1:] = 1, np.eye(2) / 2
    return ep.MarkovGame(np.ones((4, 1, 2, 2, 1)), rewards, [1]), advice


def sparse_zero_sum_game(
    rng: np.random.Generator, states: int, steps: int, shape: tuple[int, int], successors: int = 4
) -> ep.MarkovGame:
    """A large game in which each profile leads to a few states."""
    rows = states * shape[0] * shape[1]

    def transitions() -> sparse.csr_array:
        chances: Floats = rng.dirichlet(np.ones(successors), rows).ravel()
        places = np.repeat(np.arange(rows), successors), rng.integers(states, size=len(chances))
        return sparse.csr_array((chances, places), (rows, states))

    table = rng.random((steps, states, *shape))
    return ep.MarkovGame(
        [transitions() for _ in range(steps)], [table, -table], np.full(states, 1 / states)
    )


def coin_markov_game(game: ep.MarkovGame, opposed: bool = False) -> ep.SampledMarkovGame:
    """A simulator whose steps pay 0 or 1/H, with these means. If `opposed`, one player wins."""
    prize, shape = 1 / game.horizon, game.actions.shape
    odds = np.moveaxis(game.rewards, 0, -1) / prize
    starts = game.initial.cumsum()
    edges = [
        matrix.toarray().cumsum(axis=1).reshape(-1, *shape, len(starts))
        for matrix in game.transitions
    ]

    def reset(rng):
        return int(starts[:-1].searchsorted(rng.random(), "right"))

    def step(h, state, profile, rng):
        *coins, draw = rng.random(len(shape) + 1).tolist()
        rewards = [
            prize * (coin < p)
            for coin, p in zip(coins, odds[h, state, *profile].tolist(), strict=True)
        ]
        if opposed:
            rewards[1] = prize - rewards[0]
        return int(edges[h][state, *profile, :-1].searchsorted(draw, "right")), rewards, False

    def legal_actions(h, state):
        return [np.flatnonzero(mask[h, state]).tolist() for mask in game.legal]

    return ep.SampledMarkovGame(
        reset,
        step,
        shape,
        game.horizon,
        (0, prize),
        legal_actions=None if all(mask.all() for mask in game.legal) else legal_actions,
        constant_sum=prize if opposed else None,
    )
