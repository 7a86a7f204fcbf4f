"""How surely a store notices an edited simulator, and how rarely it accuses an unchanged one.

Run as `python -m benchmarks.edits [STORES]`.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import equiprobe as ep

GAMES = {
    "saddle 2 x 2": np.array([[0.8, 0.6], [0.4, 0.2]]),
    "pennies 2 x 2": np.array([[0.7, 0.3], [0.3, 0.7]]),
    "lopsided 2 x 2": np.array([[0.99, 0.98], [0.02, 0.01]]),
    "random 6 x 6": np.random.default_rng(1).uniform(0.2, 0.8, (6, 6)),
}
EPSILON = 0.05
# One of the policy's profiles loses this much of its chance to win.
EDITS = (0, 0.05, 0.1, 0.2)


def learn(chances, luck, **options):
    """The result, and the calls made. With its own `luck`, the simulator ignores its seeds."""
    calls = []

    def play(profile, rng):
        calls.append(profile)
        won = float((luck or rng).random() < chances[profile])
        return won, 1 - won

    game = ep.SampledGame(play, chances.shape, (0, 1), constant_sum=1)
    return ep.learn(game, epsilon=EPSILON, **options), len(calls)


def trial(chances, seeded, seed, folder):
    """Per edit: whether it was noticed, whether a false verdict came back, and the calls' share."""
    luck = None if seeded else np.random.default_rng(seed)
    first, _ = learn(chances, luck, seed=seed, store=folder / "first.db")
    for edit in EDITS:
        edited = chances.copy()
        edited.flat[first.policy.to_array().argmax()] -= edit
        store = shutil.copy(folder / "first.db", folder / "copy.db")
        result, calls = learn(edited, luck, seed=seed, store=store, budget=first.calls)
        gap = ep.gap(ep.NormalFormGame([edited, 1 - edited]), result.policy)
        yield "has changed" in result.store_note, gap > result.gap_bound, calls / first.calls


def main(stores=10):
    print(f"Of {stores} stores: noticed / false verdicts, for edits of", *EDITS)
    for name, chances in GAMES.items():
        for seeded in True, False:
            rows = []
            for seed in range(stores):
                with tempfile.TemporaryDirectory() as folder:
                    rows.append(list(trial(chances, seeded, seed, Path(folder))))
            noticed, false, shares = np.transpose(rows)
            counts = (f"{a.sum():.0f} / {b.sum():.0f}" for a, b in zip(noticed, false, strict=True))
            cost = f"calls if unchanged: mean {shares[0].mean():.0%}, worst {shares[0].max():.0%}"
            print(name, "seeded" if seeded else "unseeded", *counts, cost, sep=" | ", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
