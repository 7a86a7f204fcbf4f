"""The time that the constrained DEC takes, and the width of its interval in a large class.

Run as `python -m benchmarks.dec`. Laws and values are uniformly random, the reference is the
uniform mixture, and each radius leaves a stated share of the models near under uniform play.
"""

import time

import numpy as np

import equiprobe as ep

# Models, decisions, seeds, and the seconds allowed.
SIZES = [(64, 10, 10, 1.0), (1_000, 50, 1, 10.0)]
NEAR_SHARES = [0.1, 0.5, 0.9]
OUTCOMES = 4
# A search stops at its limit, and a step that is under way takes a little longer.
MARGIN = 0.98


def timed_dec(count, decisions, near_share, seed, seconds):
    """The seconds taken, and the interval."""
    rng = np.random.default_rng(seed)
    laws = rng.dirichlet(np.ones(OUTCOMES), (count, decisions))
    models, weights = ep.ModelClass(laws, rng.random((count, decisions))), np.ones(count) / count
    distances = ep.dec.divergence(laws, models.mixture(weights)).mean(axis=1)
    radius = np.sqrt(np.quantile(distances, near_share))
    started = time.perf_counter()
    found = ep.dec.constrained(models, radius, weights, time_limit=MARGIN * seconds)
    return time.perf_counter() - started, found.lower, found.upper


def main():
    print("| Size | Near | Exact | Median, s | Longest, s | Widest interval | Width |")
    print("|---|---|---|---|---|---|---|")
    for count, decisions, seeds, seconds in SIZES:
        for share in NEAR_SHARES:
            runs = [timed_dec(count, decisions, share, seed, seconds) for seed in range(seeds)]
            times, lower, upper = np.transpose(runs)
            widest = np.argmax(upper - lower)
            print(
                f"| {count:,} x {decisions} | {share:.0%} "
                f"| {np.sum(upper - lower < 1e-6)} of {seeds} "
                f"| {np.median(times):.2f} | {times.max():.2f} "
                f"| {lower[widest]:.3f} to {upper[widest]:.3f} | {(upper - lower)[widest]:.2g} |"
            )


if __name__ == "__main__":
    main()
