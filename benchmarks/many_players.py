"""Calls, time and memory for many players, and where a table stops paying.

Run it as `python -m benchmarks.many_players`, with `--others` for other games and methods, or
`--crossover` for the comparison with a table.
"""

import argparse
import itertools
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

import equiprobe as ep
from benchmarks.many_games import Ring, ring, town
from equiprobe.core.concepts import as_concept
from equiprobe.engine.dispatcher import Dispatcher
from equiprobe.engine.method import Goal
from equiprobe.families.many_players import methods as many
from equiprobe.families.table import methods as table
from equiprobe.runs import run

ACTIONS, EACH, DELTA = 5, 0.05, 0.05
# Players, actions and epsilon per player.
SMALL_RINGS = [
    (5, 5, EACH),
    (7, 4, EACH),
    (7, 5, EACH),
    (8, 4, EACH),
    (9, 3, EACH),
    (9, 3, 0.01),
    (12, 2, EACH),
    (14, 2, EACH),
]


def _row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _mean_and_worst(calls):
    return f"{np.mean(calls):,.0f} ({max(calls):,.0f})"


def _learn(players, concept, shared, seed):
    """The result, its seconds of processor time and its true gap."""
    truth, start = ring(players, ACTIONS, np.random.default_rng(seed), shared), time.process_time()
    result = ep.learn(truth.game(), concept, epsilon=EACH * players, delta=DELTA, seed=seed)
    seconds = time.process_time() - start
    return result, seconds, truth.truth(result.policy, concept == "ce")[0].sum()


def _megabytes(players, concept, shared):
    """The peak of a run and its saving, and the size of the file."""
    tracemalloc.start()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "result.json")
        _learn(players, concept, shared, 0)[0].save(path)
        sizes = tracemalloc.get_traced_memory()[1], path.stat().st_size
    tracemalloc.stop()
    return [f"{size / 1e6:.1f}" for size in sizes]


def rings(sizes, seeds, kinds):
    """Means over seeds, on rings of 0/1 rewards."""
    print(
        "| Tables | Players | Concept | Calls (worst) | True gap / epsilon | µs/call | Peak MB "
        "| File MB |"
    )
    print("|---|--:|---|--:|--:|--:|--:|--:|")
    for kind in kinds:
        for players in sizes:
            for concept in ("cce", "ce"):
                runs = [_learn(players, concept, kind == "shared", seed) for seed in range(seeds)]
                gap, pace = np.mean(
                    [(gap / found.epsilon, took / found.calls) for found, took, gap in runs], axis=0
                )
                memory = _megabytes(players, concept, kind == "shared")
                _row(
                    kind,
                    players,
                    concept,
                    _mean_and_worst([found.calls for found, _, _ in runs]),
                    f"{gap:.2f}",
                    f"{1e6 * pace:.0f}",
                    *memory,
                )


def _quiet(truth):
    return ep.SampledGame(lambda rows, _: truth.means(rows), truth.shape, (0, 1), batched=True)


def _other_games(seed):
    """By name: the truth, its simulator, epsilon per player and the method."""
    shared = ring(50, ACTIONS, np.random.default_rng(seed), shared=True)
    opposed = Ring(1 - shared.left, shared.right, shared.shape)
    return {
        "Shared ring": (shared, shared.game(), EACH, "adaptive"),
        "Shared ring, by MAExO": (shared, shared.game(), EACH, "maexo"),
        "Zero-sum ring, no noise": (opposed, _quiet(opposed), 0.03, "adaptive"),
        "`traffic`": (town(40), ep.catalog.traffic(), 1.0, "adaptive"),
    }


def others(seeds):
    """Mean and worst calls for each concept, and the largest true gap over its bound."""
    print("| Game | Epsilon per player | CCE | CE | Nash | Largest gap / bound |")
    print("|---|--:|--:|--:|--:|--:|")
    games = [_other_games(seed) for seed in range(seeds)]
    for name in games[0]:
        calls, ratios = {"cce": [], "ce": [], "nash": []}, []
        for seed, concept in itertools.product(range(seeds), calls):
            truth, game, each, method = games[seed][name]
            epsilon = each * len(truth.shape)
            found = ep.learn(game, concept, method=method, epsilon=epsilon, seed=seed)
            calls[concept].append(found.calls if found.certified else np.inf)
            ratios.append(truth.truth(found.policy, concept == "ce")[0].sum() / found.gap_bound)
        _row(name, each, *map(_mean_and_worst, calls.values()), f"{max(ratios):.2f}")


def _cost(learners, shape, seed):
    players, actions, each = shape
    game, start = ring(players, actions, np.random.default_rng(seed)).game(), time.process_time()
    goal = Goal.checked(each * players, DELTA, seed, None, None)
    method = learners.finding_method(game, as_concept("cce"), goal)
    return run(Dispatcher(method, goal), game.play, True, None).calls, time.process_time() - start


def crossover(seeds):
    """A CCE of small rings in both ways."""
    print("| Game | Epsilon per player | Calls with a table | Seconds | Calls without | Seconds |")
    print("|---|--:|--:|--:|--:|--:|")
    for shape in SMALL_RINGS:
        cells = []
        for learners in table, many:
            calls, seconds = np.transpose([_cost(learners, shape, seed) for seed in range(seeds)])
            cells += [_mean_and_worst(calls), f"{seconds.mean():.1f}"]
        _row(f"{shape[0]} players, {shape[1]} actions", shape[2], *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description="The cost of many players.")
    parser.add_argument("--players", type=int, nargs="+", default=[50, 500])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--tables", nargs="+", choices=["shared", "own"], default=["shared", "own"])
    parser.add_argument("--crossover", action="store_true")
    parser.add_argument("--others", action="store_true")
    arguments = parser.parse_args()
    if arguments.crossover:
        crossover(arguments.seeds)
    elif arguments.others:
        others(arguments.seeds)
    else:
        rings(arguments.players, arguments.seeds, arguments.tables)


if __name__ == "__main__":
    main()
