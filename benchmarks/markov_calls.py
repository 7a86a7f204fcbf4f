"""Episodes needed on random Markov games, beside the baseline, and the time of `solve`.

Run it as `python -m benchmarks.markov_calls`.
"""

import argparse
import time
from statistics import geometric_mean

import numpy as np

import equiprobe as ep
from benchmarks.markov_baseline import nash_value_iteration
from benchmarks.markov_games import coin_markov_game, random_markov_game, sparse_zero_sum_game

EPSILON = 0.1
SIZES = (5, 3), (20, 5)


def episodes(states: int, steps: int, concept: str, seed: int) -> tuple[int, int]:
    """Ours and the baseline's, on one random game with 3 x 3 actions."""
    opposed = concept == "nash"
    truth = random_markov_game(np.random.default_rng(seed), states, steps, (3, 3), opposed)
    result = ep.learn(coin_markov_game(truth, opposed), concept, epsilon=EPSILON, seed=seed)
    assert result.certified
    return result.calls, nash_value_iteration(truth, EPSILON, seed=seed, opposed=opposed).episodes


def solving_seconds(states: int) -> float:
    game = sparse_zero_sum_game(np.random.default_rng(0), states, 20, (5, 5))
    started = time.process_time()
    ep.solve(game)
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description="Episodes needed on random Markov games.")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=3000)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
    print("| States, steps | Concept | Episodes | Baseline | Ratio |\n|---|---|--:|--:|--:|")
    for states, steps in SIZES:
        ratios = []
        for name, concept in ("zero-sum Nash", "nash"), ("general-sum CCE", "cce"):
            runs = [episodes(states, steps, concept, seed) for seed in seeds]
            ours, baseline = map(geometric_mean, zip(*runs, strict=True))
            ratios.append(baseline / ours)
            figures = f"{ours:,.0f} | {baseline:,.0f} | {ratios[-1]:.1f}"
            print(f"| {states}, {steps} | {name} | {figures} |", flush=True)
        print(f"| {states}, {steps} | geometric mean | | | {geometric_mean(ratios):.1f} |")
    for states in 1500, 15_000:
        print(f"solve, {states:,} states, 20 steps, 5 x 5: {solving_seconds(states):.2f} s")


if __name__ == "__main__":
    main()
