"""The calls and the time that linear and concave games take, beside their true gaps.

Run it as `python -m benchmarks.structured_calls`.
"""

import argparse
import time
from collections.abc import Iterator

import numpy as np

import equiprobe as ep
from benchmarks.structured_games import Linear, cournot, pursuit, ring, saddle


def linear_cases() -> Iterator[tuple]:
    """(name, concept, epsilon, a function from a generator to the truth and the game)."""
    for opposed, concept in (False, "nash"), (True, "nash"), (False, "ce"):
        for actions in 100, 10_000:

            def make(rng, actions=actions, opposed=opposed):
                known = Linear(rng, actions, 5, opposed=opposed)
                return known, known.game()

            name = f"Linear{', opposed' * opposed}, 5 features, {actions:,} actions"
            yield name, concept, 0.05, make


def concave_cases() -> Iterator[tuple]:
    for epsilon in None, 0.5:
        yield "Cournot, 3 firms", "cce", epsilon, lambda rng: (cournot(), ep.catalog.cournot())
    yield "Tents, 0/1 rewards", "cce", 0.1, lambda rng: ((known := pursuit(rng)), known.game())
    yield "Ring of 3, noise 0.1", "nash", 0.05, lambda rng: ((known := ring(rng)), known.game(0.1))
    sets = {"an interval": ep.Box(0, 1), "a disc": ep.Ball([0, 0]), "a triangle": ep.Simplex(3)}
    for name, space in sets.items():

        def make(rng, space=space):
            known = saddle(rng, space)
            return known, known.game(0.1)

        yield f"Saddle on {name}, noise 0.1", "nash", 0.05, make


def row(name, concept, epsilon, make, seeds) -> tuple:
    calls, seconds, shares = [], [], []
    for seed in range(seeds):
        known, game = make(np.random.default_rng(seed))
        start = time.process_time()
        result = ep.learn(game, concept, epsilon=epsilon, seed=seed)
        seconds.append(time.process_time() - start)
        calls.append(result.calls if result.certified else np.inf)
        shares.append(known.truth(result.policy, concept).gaps.sum() / max(result.gap_bound, 1e-12))
    figures = f"{np.mean(calls):,.0f}", f"{max(calls):,.0f}", f"{np.mean(seconds):.2f}"
    return name, concept, f"{result.epsilon:g}", *figures, f"{max(shares):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Calls and time in linear and concave games.")
    parser.add_argument("--seeds", type=int, default=7)
    seeds = parser.parse_args().seeds
    print("| Game | Concept | ε | Mean calls | Worst run | CPU seconds | Largest gap / bound |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for case in *linear_cases(), *concave_cases():
        print("|", " | ".join(row(*case, seeds)), "|", flush=True)


if __name__ == "__main__":
    main()
