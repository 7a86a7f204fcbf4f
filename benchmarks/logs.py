"""Logs of matches: the time and memory of `equiprobe certify`, its bounds, and its forecasts.

Run it as `python -m benchmarks.logs`, or name some of its parts: speed, bounds and forecasts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import betaln, expit, xlog1py, xlogy

import equiprobe as ep
from benchmarks.games import MissingDataError, benchmark
from equiprobe.arrays import Floats, Ints
from equiprobe.solvers.zero_sum import minimax_guesses

AGENTS = 50
GAMES = ("soccer", "bots", "zero-sum-10x10", "zero-sum-40x40")
DELTA = 0.05
_COLUMNS = {
    "winner": ["--winner", "winner", "--symmetric"],
    "rewards": ["--rewards", "x,y", "--range", "0", "1"],
    "groups": ["--winner", "winner", "--symmetric", "--group", "id"],
}
_FILES = [
    ("csv", "winner"),
    ("csv", "rewards"),
    ("csv", "groups"),
    ("ndjson", "winner"),
    ("parquet", "rewards"),
]


def write_log(path: Path, kind: str, rows: int) -> None:
    """Random matches among agents with hidden skills and a little rock-paper-scissors."""
    rng = np.random.default_rng(0)
    edge = rng.normal(0, 0.05, (AGENTS, 1)) + rng.normal(0, 0.05, (AGENTS, AGENTS))
    names = pl.Series([f"agent {number}" for number in range(AGENTS)])
    match = np.arange(rows) // (4 if kind == "groups" else 1)
    left, right = rng.integers(AGENTS, size=(2, rows))[:, match]
    odds = 0.5 + edge[left, right] - edge[right, left]
    columns = {"id": match, "left": names[left], "right": names[right]}
    if kind == "rewards":
        rewards = np.clip(np.stack([odds, 1 - odds]) + rng.uniform(-0.1, 0.1, (2, rows)), 0, 1)
        columns |= dict(zip("xy", rewards.round(4), strict=True))
    else:
        columns["winner"] = pl.Series(["right", "left"])[1 * (rng.random(rows) < odds)]
    getattr(pl.DataFrame(columns), f"write_{path.suffix[1:]}")(path)


def measure(path: Path, kind: str) -> tuple[float, float, float]:
    """The whole command's seconds, seconds of CPU, and peak megabytes."""
    command = [sys.executable, "-m", "equiprobe", "certify", path, "--actions", "left,right"]
    start = time.perf_counter()
    process = subprocess.Popen([*command, *_COLUMNS[kind]], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 3)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def speed(sizes: list[int]) -> None:
    print("| File | Columns | Rows | MB on disk | Seconds | CPU seconds | Peak MB |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for suffix, kind in _FILES:
        for rows in sizes:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / f"log.{suffix}"
                # A child's peak memory starts from its parent's, so another process writes.
                writer = get_context("spawn").Process(target=write_log, args=(path, kind, rows))
                writer.start()
                writer.join()
                wall, cpu, peak = measure(path, kind)
                print(
                    f"| {suffix} | {kind} | {rows:,} | {path.stat().st_size / 1e6:.0f} "
                    f"| {wall:.1f} | {cpu:.1f} | {peak:.0f} |",
                    flush=True,
                )


def contest_log(wins: Ints, counts: Ints, symmetric: bool) -> ep.MatchLog:
    """What `read_log` would make of these wins of the first seat."""
    odds = wins / np.where(counts, counts, np.nan)
    return ep.MatchLog(
        ep.SampledGame(None, counts.shape, (0, 1)).actions,
        ("left", "right"),
        counts,
        np.stack([odds, 1 - odds]),
        np.stack([odds * (1 - odds)] * 2),
        int(counts.sum()),
        np.array([[0.0, 1.0]] * 2),
        1.0,
        symmetric,
    )


def interval_bound(wins: Ints, counts: Ints, symmetric: bool) -> float:
    """The least bound from a Jeffreys beta mixture in each cell, with delta split among them.

    In a symmetric contest it pools the seats, and so assumes more than `certify` does.
    """
    cells = counts.size
    if symmetric:
        wins, counts, cells = wins + (counts - wins).T, counts + counts.T, (cells - len(wins)) / 2

    def most_conceded(won: Ints) -> float:
        evidence = betaln(won + 0.5, (counts - won) + 0.5) - betaln(0.5, 0.5)
        inside, upper = won / counts, np.ones(counts.shape)
        for _ in range(40):
            middle = (inside + upper) / 2
            wealth = evidence - xlogy(won, middle) - xlog1py(counts - won, -middle)
            excluded = wealth > np.log(cells / DELTA)
            inside, upper = np.where(excluded, inside, middle), np.where(excluded, middle, upper)
        if symmetric:
            np.fill_diagonal(upper, 0.5)
        return float((upper @ next(minimax_guesses(upper))[1]).max())

    first = most_conceded(wins)
    counts, wins = counts.T, wins.T
    return first + (first if symmetric else most_conceded(counts - wins)) - 1


def _contests() -> Iterator[tuple[str, Floats, bool]]:
    """Each game whose data is there: its name, the first seat's odds, and its symmetry."""
    skills = np.linspace(1, 0, 20) * 3
    yield "a ladder of 20", expit(skills[:, None] - skills), True
    for name in GAMES:
        with suppress(MissingDataError):
            chosen = benchmark(name)
            yield name, chosen.truth.payoffs[0], chosen.game.symmetric


def bounds() -> None:
    print("\n| Game | Matches a cell | Bound | By intervals | True gap |")
    print("|---|--:|--:|--:|--:|")
    for name, odds, symmetric in _contests():
        for each in (100, 1_000, 10_000):
            counts = np.full(odds.shape, each)
            wins = np.random.default_rng(0).binomial(counts, odds)
            result = ep.certify(contest_log(wins, counts, symmetric), delta=DELTA)
            gap = ep.gap(ep.NormalFormGame([odds, 1 - odds]), result.policy)
            print(
                f"| {name} | {each:,} | {result.gap_bound:.3f} "
                f"| {interval_bound(wins, counts, symmetric):.3f} | {gap:.3f} |",
                flush=True,
            )


def follow_advice(odds: Floats, symmetric: bool, each: float, seed: int) -> tuple[int, int, int]:
    """The first forecast, and the further matches and rounds that a certificate then takes.

    Each round plays what the last result asked for, scaled down to at most double the log.
    """
    rng, forecasts = np.random.default_rng(seed), []
    counts = start = rng.poisson(each, odds.shape)
    wins = rng.binomial(counts, odds)
    while not (result := ep.certify(contest_log(wins, counts, symmetric), delta=DELTA)).certified:
        forecasts.append(result.calls_left)
        more = np.zeros_like(counts)
        for match in result.next_matches:
            more[tuple(map(int, match.actions))] = match.more
        more = np.ceil(more * min(1, counts.sum() / int(more.sum()))).astype(int)
        wins, counts = wins + rng.binomial(more, odds), counts + more
    return forecasts[0], int((counts - start).sum()), len(forecasts)


def forecasts(seeds: int = 2) -> None:
    print("\n| Game | Matches a cell | Forecast | Taken | Rounds |")
    print("|---|--:|--:|--:|--:|")
    for name, odds, symmetric in _contests():
        for each in (1, 100):
            runs = [follow_advice(odds, symmetric, each, seed) for seed in range(seeds)]
            cells = ("; ".join(f"{count:,}" for count in own) for own in zip(*runs, strict=True))
            print(f"| {name} | {each} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "bounds", "forecasts"])
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    arguments = parser.parse_args()
    parts = {"speed": partial(speed, arguments.rows), "bounds": bounds, "forecasts": forecasts}
    for part in arguments.parts:
        parts[part]()


if __name__ == "__main__":
    main()
