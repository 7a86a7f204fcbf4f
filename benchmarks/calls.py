"""Simulator calls to a certified gap: `learn` against the baseline, as Markdown tables."""

import argparse
import sys
from statistics import geometric_mean, median
from typing import NamedTuple

import numpy as np

import equiprobe as ep
from benchmarks.baseline import progressive_sampling
from benchmarks.games import NAMES, Benchmark, MissingDataError, benchmark

EPSILON = DELTA = 0.05


class Row(NamedTuple):
    """One game over several seeds. The calls are medians."""

    name: str
    concept: str
    baseline: float
    learn: float
    runs: int
    certified: int
    bounds_held: int
    worst_gap: float

    @property
    def ratio(self) -> float:
        return self.baseline / self.learn


def baseline_calls(case: Benchmark, seed: int) -> int:
    """The baseline's calls, which do not depend on what the game declares."""
    payoffs = case.truth.payoffs
    one_winner = np.allclose(payoffs.sum(axis=0), 1)
    return progressive_sampling(payoffs, EPSILON, DELTA, seed, one_winner=one_winner).calls


def measure(name: str, seeds: int, declare: bool) -> Row:
    """Run both methods once for each seed, which also draws the random tables."""
    baseline, results, gaps = [], [], []
    for seed in range(seeds):
        case = benchmark(name, seed, declare=declare)
        baseline.append(baseline_calls(case, seed))
        results.append(ep.learn(case.game, case.concept, epsilon=EPSILON, delta=DELTA, seed=seed))
        gaps.append(ep.gap(case.truth, results[-1].policy, case.concept))
    return Row(
        name,
        case.concept,
        median(baseline),
        median(result.calls for result in results),
        seeds,
        sum(result.certified for result in results),
        sum(gap <= result.gap_bound for gap, result in zip(gaps, results, strict=True)),
        max(gaps),
    )


def markdown_table(rows: list[Row]) -> str:
    """A line for each game, and the geometric mean of the ratios."""
    lines = [
        "| Game | Concept | Baseline | `learn` | Ratio | Certified | True gap within the bound "
        "| Largest true gap |",
        "|---|---|--:|--:|--:|--:|--:|--:|",
        *(
            f"| {row.name} | {row.concept} | {row.baseline:,.0f} | {row.learn:,.0f} "
            f"| {row.ratio:,.1f} | {row.certified} of {row.runs} "
            f"| {row.bounds_held} of {row.runs} | {row.worst_gap:.3f} |"
            for row in rows
        ),
        f"| Geometric mean |  |  |  | {geometric_mean(row.ratio for row in rows):,.1f} |  |  |  |",
    ]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calls", description=__doc__)
    parser.add_argument("--games", nargs="+", choices=NAMES, default=NAMES, metavar="GAME")
    parser.add_argument("--seeds", type=int, default=5, help="runs per game (default: 5)")
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")
    declared, bare = [], []
    for name in options.games:
        try:
            game = benchmark(name).game
        except MissingDataError as error:
            print(f"skipping {name}: {error}", file=sys.stderr)
            continue
        print(f"measuring {name}", file=sys.stderr)
        declared.append(measure(name, options.seeds, declare=True))
        declares = game.symmetric or game.constant_sum is not None
        bare.append(measure(name, options.seeds, declare=False) if declares else declared[-1])
    if not declared:
        sys.exit("no game was measured")
    print(
        f"Median calls over {options.seeds} seeds, at epsilon {EPSILON} and delta {DELTA}.\n"
        f"The baseline (PS-REG-M) approximates every equilibrium, where `learn` certifies one.\n\n"
        f"With `constant_sum` and `symmetric` declared where they hold:\n\n"
        f"{markdown_table(declared)}\n\nWith nothing declared:\n\n{markdown_table(bare)}"
    )


if __name__ == "__main__":
    main()
