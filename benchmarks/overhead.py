"""Our own computing time in `learn` and `certify`, from small games to large ones.

Run it as `python -m benchmarks.overhead`. Time spent in the simulator is left out.
"""

import math
import subprocess
import sys
import time
from statistics import mean, median

import numpy as np

import equiprobe as ep
from benchmarks.games import coin_game

FIRST_SEED = 1000
# By the most cells that a game may have, how many games are timed.
REPEATS = {100: 9, 100_000: 3, math.inf: 1}
# Shape, whether it is zero-sum, concept, epsilon, and whether the simulator is batched.
CASES = [
    ((10, 10), True, "nash", 0.05, True),
    ((10, 10), True, "nash", 0.05, False),
    ((10, 10), True, "nash", 0.005, True),
    ((100, 100), True, "nash", 0.05, True),
    ((500, 500), True, "nash", 0.1, True),
    ((100, 100), False, "nash", 0.05, True),
    ((30, 30), False, "ce", 0.05, True),
    ((300, 300), False, "cce", 0.05, True),
    ((6, 6, 6, 6), False, "nash", 0.05, True),
    ((40, 40, 40), False, "cce", 0.05, True),
]
COMMANDS = [
    "--help",
    "learn blotto --seed 0",
    "learn auction --seed 0",
    "learn market-entry --seed 0",
]


class TimedGame:
    """A random game with 0/1 rewards, whose simulator keeps track of its own time."""

    def __init__(self, shape, zero_sum, batched, seed):
        means = np.random.default_rng(seed).random((len(shape), *shape))
        means[-1] = 1 - means[0] if zero_sum else means[-1]
        self.seconds = 0.0
        self._batched = batched
        self._coins = coin_game(means, one_winner=zero_sum)
        self.game = ep.SampledGame(
            self._play, shape, (0, 1), batched=batched, constant_sum=self._coins.constant_sum
        )

    def _play(self, profiles, rng):
        start = time.process_time()
        rewards = self._coins.play(np.atleast_2d(profiles), rng)
        self.seconds += time.process_time() - start
        return rewards if self._batched else rewards[0]

    def run(self, verb, concept, **options):
        """The result, and the seconds spent outside the simulator."""
        self.seconds, start = 0.0, time.process_time()
        result = verb(self.game, concept, **options)
        return result, time.process_time() - start - self.seconds


def measure(shape, zero_sum, concept, epsilon, batched):
    """Mean calls and seconds of `learn`, then of `certify` on its policy at twice epsilon."""
    rows = []
    repeats = next(count for cells, count in REPEATS.items() if math.prod(shape) <= cells)
    for seed in range(FIRST_SEED, FIRST_SEED + repeats):
        timed = TimedGame(shape, zero_sum, batched, seed)
        found, learning = timed.run(ep.learn, concept, epsilon=epsilon, seed=seed)
        options = {"policy": found.policy, "epsilon": 2 * epsilon, "seed": seed}
        judged, judging = timed.run(ep.certify, concept, **options)
        rows.append((found.calls, learning, 1e6 * learning / found.calls, judged.calls, judging))
    return map(mean, zip(*rows, strict=True))


def dense_policy_seconds(count=100, budget=200_000):
    """The dearest kind of audit: a correlated policy that plays every profile."""
    timed = TimedGame((count, count), zero_sum=False, batched=True, seed=FIRST_SEED)
    policy = np.random.default_rng(0).dirichlet(np.ones(count**2)).reshape(count, count)
    result, seconds = timed.run(ep.certify, "ce", policy=policy, budget=budget, seed=0)
    return f"A fully mixed CE of {count} x {count}: {result.calls:,} calls in {seconds:.1f} s."


def command_seconds(arguments):
    start = time.perf_counter()
    command = [sys.executable, "-m", "equiprobe", *arguments.split()]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main():
    print(
        "| Game | Concept | ε | `learn` calls | Seconds | µs a call | `certify` calls | Seconds |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for shape, zero_sum, concept, epsilon, batched in CASES:
        name = " x ".join(map(str, shape)) + zero_sum * ", zero-sum" + (not batched) * ", plain"
        figures = "{:,.0f} | {:.2f} | {:.1f} | {:,.0f} | {:.2f}".format(
            *measure(shape, zero_sum, concept, epsilon, batched)
        )
        print(f"| {name} | {concept} | {epsilon} | {figures} |", flush=True)
    print(f"\n{dense_policy_seconds()}")
    print("\n| Command | Seconds |\n|---|--:|")
    for arguments in COMMANDS:
        seconds = median(command_seconds(arguments) for _ in range(3))
        print(f"| `equiprobe {arguments}` | {seconds:.2f} |")


if __name__ == "__main__":
    main()
