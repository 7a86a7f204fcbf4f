"""Long runs: speed-up from workers, the cost of a store, kills, a pilot's forecast, and reuse.

Run it as `python -m benchmarks.long_runs`, or name some of its parts.
"""

import argparse
import os
import random
import signal
import sqlite3
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

import equiprobe as ep
from benchmarks.games import NAMES, MissingDataError, benchmark

WIN_ODDS = np.random.default_rng(0).random((5, 5))
SLEEP_SECONDS = (0.02, 0.08)
PILOT_CALLS = 3000


def duel(profile, rng):
    won = float(rng.random() < WIN_ODDS[profile])
    return won, 1 - won


def duel_game(play=duel):
    return ep.SampledGame(play, WIN_ODDS.shape, (0, 1), constant_sum=1)


def workers(count=32):
    """One worker's time is the sum of its sleeps, which is added up here rather than waited for."""
    naps = []

    def napping(profile, rng):
        naps.append(rng.uniform(*SLEEP_SECONDS))
        return duel(profile, rng)

    def sleeping(profile, rng):
        time.sleep(rng.uniform(*SLEEP_SECONDS))
        return duel(profile, rng)

    alone = ep.learn(duel_game(napping), seed=0)
    print("| Workers | max_in_flight | Calls | Seconds | Speed-up | Calls / one worker's |")
    print("|--:|--:|--:|--:|--:|--:|")
    print(f"| 1 | | {alone.calls:,} | {sum(naps):.0f} | 1 | 1 |")
    for in_flight in None, count, 2 * count:
        with ThreadPoolExecutor(count) as pool:
            start = time.perf_counter()
            result = ep.learn(duel_game(sleeping), seed=0, executor=pool, max_in_flight=in_flight)
            seconds = time.perf_counter() - start
        ratios = f"{sum(naps) / seconds:.1f} | {result.calls / alone.calls:.2f}"
        print(f"| {count} | {in_flight or ''} | {result.calls:,} | {seconds:.1f} | {ratios} |")


def overhead():
    print("| Simulator | Calls | Added a call: CPU, µs | Wall, µs | Replay, µs | Bytes a call |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, game in ("one call at a time", duel_game()), ("batched", ep.catalog.get("blotto")):
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder) / f"{turn}.db" for turn in range(3)]
            plain, stored, replayed = (
                np.min([_timed(game, store) for store in stores], axis=0)
                for stores in ([None] * 3, paths, paths[:1])
            )
            calls = int(plain[2])
            cpu, wall, _ = 1e6 * (stored - plain) / calls
            rest = f"{1e6 * replayed[0] / calls:.0f} | {paths[0].stat().st_size / calls:.0f}"
            print(f"| {name} | {calls:,} | {cpu:.0f} | {wall:.0f} | {rest} |")


def _timed(game, store):
    cpu, wall = time.process_time(), time.perf_counter()
    calls = ep.learn(game, seed=0, store=store).calls
    return time.process_time() - cpu, time.perf_counter() - wall, calls


class Kills(NamedTuple):
    """What became of one run that was killed again and again."""

    kills: int
    calls: int
    repeated: int
    lost: int
    doubled: int
    same_result: bool


def killed_run(folder: Path, epsilon: float, longest: float, seed: int, most: int) -> Kills:
    """Fork a run and kill it within `longest` seconds, `most` times or until it has finished."""
    store, diary = folder / f"{seed}.db", folder / f"{seed}.calls"
    descriptor = os.open(diary, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def play(profile, rng):
        os.write(descriptor, b".")
        return duel(profile, rng)

    options, moments = {"epsilon": epsilon, "seed": seed, "max_in_flight": 8}, random.Random(seed)
    unbroken, kills = ep.learn(duel_game(), **options, store=folder / f"whole-{seed}.db"), 0
    while kills < most:
        if not (child := os.fork()):
            with suppress(BaseException):
                ep.learn(duel_game(play), **options, store=store)
                os._exit(0)
            os._exit(1)
        # Half of the kills wait for a new call, or few would get past the replay.
        made, waits = diary.stat().st_size, moments.random() < 0.5
        while waits and diary.stat().st_size == made and not _has_ended(child):
            time.sleep(0.001)
        time.sleep(moments.uniform(0, longest))
        os.kill(child, signal.SIGKILL)
        if not os.WIFSIGNALED(status := os.waitpid(child, 0)[1]):
            assert status == 0, "a run could not go on"
            break
        kills += 1
    result = ep.learn(duel_game(play), **options, store=store)
    os.close(descriptor)
    rows, wanted = _rows(store), _rows(folder / f"whole-{seed}.db")
    same = (result.calls, result.history) == (unbroken.calls, unbroken.history)
    same &= np.array_equal(result.policy.to_array(), unbroken.policy.to_array())
    lost, doubled = len(set(wanted) - set(rows)), len(rows) - len(set(rows) & set(wanted))
    return Kills(kills, result.calls, diary.stat().st_size - result.calls, lost, doubled, same)


def _has_ended(child):
    return os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def _rows(store):
    with closing(sqlite3.connect(store)) as database:
        return database.execute("SELECT leg, id, seed, played, observed FROM samples").fetchall()


def kills(total=100):
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        while (left := total - sum(run.kills for run in runs)) > 0:
            runs.append(killed_run(Path(folder), 0.12, 0.1, len(runs), left))
    print("| Runs | Kills | Calls | Calls repeated | Lost | Counted twice | Same result |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    print("|", " | ".join(f"{number:,}" for number in (len(runs), *np.sum(runs, axis=0))), "|")


def _benchmarks(names, seeds):
    for name in names:
        with suppress(MissingDataError):
            yield name, [(seed, benchmark(name, seed)) for seed in seeds]


def forecast(seeds=range(10, 15)):
    """The benchmark's tables, with new payoffs for each seed."""
    cases = (
        (name, [(game, concept, seed) for seed, (_, concept, _, game) in games])
        for name, games in _benchmarks(NAMES, seeds)
    )
    _print_forecasts(cases)


def catalog(seeds=range(10, 15)):
    """The same for the catalog, which has most kinds of game."""
    _print_forecasts(
        (name, [(ep.catalog.get(name), None, seed) for seed in seeds])
        for name in ep.catalog.summaries()
    )


def _print_forecasts(cases):
    print("| Game | Mean calls | Pilot's forecast / calls | Within a factor of 3 |")
    print("|---|--:|--:|--:|")
    for name, runs in cases:
        totals, ratios = [], []
        for game, concept, seed in runs:
            pilot = whole = ep.learn(game, concept, seed=seed, budget=PILOT_CALLS)
            if not pilot.certified:
                whole = ep.learn(game, concept, seed=seed)
                left = np.inf if pilot.calls_left is None else pilot.calls_left
                ratios.append((pilot.calls + left) / whole.calls)
            totals.append(whole.calls)
        near = f"{sum(1 / 3 <= ratio <= 3 for ratio in ratios)} of {len(ratios)}"
        outcome = f"{min(ratios):.2f} to {max(ratios):.2f} | {near}" if ratios else "certified |"
        print(f"| {name} | {statistics.mean(totals):,.0f} | {outcome} |", flush=True)


def reuse(seeds=range(3)):
    """Mean new calls for epsilon 0.05: from nothing, and after other runs."""
    print("| Game | Fresh | From a store at 0.1 | Warm start from that | From a pilot's store |")
    print("|---|--:|--:|--:|--:|")
    for name, games in _benchmarks(["soccer", "zero-sum-10x10", "competitive-5x5x5"], seeds):
        rows = []
        for seed, (_, concept, _, game) in games:
            with tempfile.TemporaryDirectory() as folder:
                coarse, pilot = Path(folder) / "coarse.db", Path(folder) / "pilot.db"

                def calls(game=game, concept=concept, seed=seed, **options):
                    return ep.learn(game, concept, seed=seed, **options).calls

                first, tried = (
                    calls(epsilon=0.1, store=coarse),
                    calls(budget=PILOT_CALLS, store=pilot),
                )
                warm = calls(warm_start=coarse)
                rows.append(
                    [calls(), calls(store=coarse) - first, warm, calls(store=pilot) - tried]
                )
        print(f"| {name} |", " | ".join(f"{m:,.0f}" for m in np.mean(rows, axis=0)), "|")


PARTS = {part.__name__: part for part in (workers, overhead, kills, forecast, catalog, reuse)}


def main():
    parser = argparse.ArgumentParser(description="Workers, stores, kills and forecasts.")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    for name in parser.parse_args().parts:
        PARTS[name]()
        print(flush=True)


if __name__ == "__main__":
    main()
