"""Episodes needed on linear mixture games, as the states and the dimension grow.

Run it as `python -m benchmarks.linear_mixture`.
"""

import argparse
import time
from typing import NamedTuple

import numpy as np
from scipy import sparse

import equiprobe as ep
from equiprobe.arrays import Floats


class Mixture(NamedTuple):
    """A game whose steps pay 0 or 1/H: as it is, as a simulator, and with its features."""

    truth: ep.MarkovGame
    tabular: ep.SampledMarkovGame
    game: ep.SampledLinearMixtureGame


def mixture_of(
    kernels: list,
    payoffs: Floats,
    thetas: Floats,
    initial: Floats,
    opposed: bool = False,
    one_coin: bool = False,
    norm_bound: float = 1.0,
) -> Mixture:
    """From d matrices (cells, S), odds of a prize (K, S, A1, ..., AK, d) and parameters (H, d).

    With `one_coin`, one draw decides the next state and everybody's prize.
    """
    steps, shape, prize = len(thetas), payoffs.shape[2:-1], 1 / len(thetas)
    matrices = [sum(map(np.multiply, theta, kernels)) for theta in thetas]
    odds = np.moveaxis(payoffs @ thetas.T, -1, 1)
    truth, starts = ep.MarkovGame(matrices, prize * odds, initial), np.cumsum(initial)[:-1]

    def reset(rng):
        return int(starts.searchsorted(rng.random(), "right"))

    def step(h, state, profile, rng):
        draws = np.full(len(shape) + 1, rng.random()) if one_coin else rng.random(len(shape) + 1)
        rewards = prize * (draws[1:] < odds[:, h, state, *profile])
        if opposed:
            rewards[1] = prize - rewards[0]
        matrix = truth.transitions[h]
        cell = np.ravel_multi_index((state, *profile), (len(initial), *shape))
        start, stop = matrix.indptr[cell : cell + 2]
        move = start + matrix.data[start : stop - 1].cumsum().searchsorted(draws[0], "right")
        return int(matrix.indices[move]), rewards.tolist(), False

    simulator, total = (reset, step, shape, steps, (0, prize)), prize if opposed else None
    game = ep.SampledLinearMixtureGame(
        *simulator,
        transition_features=kernels,
        reward_features=prize * payoffs,
        norm_bound=norm_bound,
        initial=initial,
        constant_sum=total,
    )
    return Mixture(truth, ep.SampledMarkovGame(*simulator, constant_sum=total), game)


def random_kernel(rng: np.random.Generator, cells: int, states: int, successors: int = 3):
    """A matrix (cells, S) in which each cell leads to a few states."""
    chances = rng.dirichlet(np.ones(successors), cells).ravel()
    places = np.repeat(np.arange(cells), successors), rng.integers(states, size=len(chances))
    return sparse.csr_array((chances, places), (cells, states))


def random_mixture(
    rng: np.random.Generator,
    states: int,
    steps: int = 3,
    shape: tuple[int, ...] = (3, 3),
    dimension: int = 5,
    opposed: bool = False,
    one_coin: bool = False,
) -> Mixture:
    """Each step is an unknown blend of d random games, and the first state is uniform."""
    kernels = [random_kernel(rng, states * int(np.prod(shape)), states) for _ in range(dimension)]
    payoffs = rng.integers(2, size=(len(shape), states, *shape, dimension)).astype(float)
    if opposed:
        payoffs[1] = 1 - payoffs[0]
    thetas = rng.dirichlet(np.ones(dimension), steps)
    return mixture_of(kernels, payoffs, thetas, np.full(states, 1 / states), opposed, one_coin)


def main() -> None:
    parser = argparse.ArgumentParser(description="Episodes needed on linear mixture games.")
    parser.add_argument("--states", type=int, nargs="+", default=[10, 100, 1000])
    parser.add_argument("--dimensions", type=int, nargs="+", default=[5])
    parser.add_argument("--epsilon", type=float, default=0.05)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--tabular", type=int, default=100, help="the most states to compare at")
    options = parser.parse_args()
    print(
        "| States | Dimension | Concept | Mean episodes | Worst | CPU s | Largest gap "
        "| Without features |"
    )
    print("|--:|--:|---|--:|--:|--:|--:|--:|")
    for states in options.states:
        for dimension in options.dimensions:
            for concept, opposed in ("nash", True), ("cce", False):
                row = measure(states, dimension, concept, opposed, options)
                print(f"| {states:,} | {dimension} | {concept} | {row} |", flush=True)


def measure(
    states: int, dimension: int, concept: str, opposed: bool, options: argparse.Namespace
) -> str:
    """Means over the seeds. The learner without features runs on the first seed alone."""
    runs, tabular = [], ""
    for seed in range(options.seeds):
        rng, goal = np.random.default_rng(seed), {"epsilon": options.epsilon, "seed": seed}
        mixture = random_mixture(rng, states, dimension=dimension, opposed=opposed)
        started = time.process_time()
        result = ep.learn(mixture.game, concept, **goal)
        seconds = time.process_time() - started
        runs.append((result.calls, seconds, ep.gap(mixture.truth, result.policy, concept)))
        if seed == 0 and states <= options.tabular:
            tabular = f"{ep.learn(mixture.tabular, concept, **goal).calls:,}"
    calls, seconds, _ = np.mean(runs, axis=0)
    most_calls, _, largest_gap = np.max(runs, axis=0)
    return f"{calls:,.0f} | {most_calls:,.0f} | {seconds:.1f} | {largest_gap:.4f} | {tabular}"


if __name__ == "__main__":
    main()
