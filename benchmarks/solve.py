"""`solve` on known games: its worst gaps on awkward games, and its time against its peers."""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import equiprobe as ep
from benchmarks.games import DATA, NAMES, benchmark
from benchmarks.solve_peers import CONIC, GRADIENT, MINIMAX, PIVOTING, POLYMATRIX, WELFARE, Peers
from equiprobe.arrays import Floats
from equiprobe.solvers.pure import pure_equilibria
from equiprobe.solvers.scaling import is_constant_sum, normalised, payoff_ranges

TARGET = 1e-7
SCALES = (1.0, 1e-6, 1e9)
MOST_ACTIONS = {2: 7, 3: 4, 4: 3, 5: 2}


def degenerate_game(seed: int) -> Floats:
    """Payoffs for 2 to 5 players with ties, and by turns opposed interests and repeated actions."""
    rng = np.random.default_rng(seed)
    players = int(rng.choice([2, 2, 2, 3, 3, 4, 5]))
    shape = rng.integers(2, MOST_ACTIONS[players] + 1, players)
    payoffs = rng.integers(0, rng.integers(2, 6), (players, *shape)).astype(float)
    if seed % 4:
        payoffs[-1] = -payoffs[:-1].sum(axis=0)
    if seed % 4 == 2:
        payoffs[-1] += rng.random(shape) < 0.2
    if seed % 4 == 3:
        for player, count in enumerate(shape):
            payoffs = payoffs.take([*range(count), rng.integers(count)], axis=player + 1)
    return payoffs


def problems(payoffs: Floats) -> Iterator[tuple[str, Any]]:
    """Each concept and objective that a small game with these payoffs is sure to have."""
    yield "nash", None
    if len(payoffs) == 2:
        yield "nash", "welfare"
    if is_constant_sum(normalised(payoffs)):
        yield "nash", "entropy"
    for concept in ("ce", "cce"):
        for objective in (None, "welfare", "entropy"):
            yield concept, objective


def worst_gap(tables: Iterable[Floats]) -> float:
    """The largest gap over the games and their problems, as a share of the payoff range."""
    return max(
        ep.solve(ep.NormalFormGame(payoffs), concept, objective=objective).gap
        / (payoff_ranges(payoffs).max() or 1.0)
        for payoffs in tables
        for concept, objective in problems(payoffs)
    )


def random_game(shape: tuple[int, ...], kind: str, seed: int = 0) -> ep.NormalFormGame:
    """Uniform payoffs: "any", with "no pure" equilibrium, "zero-sum" or "nearly zero-sum"."""
    rng = np.random.default_rng(seed)
    payoffs = rng.random((len(shape), *shape))
    while kind == "no pure" and len(pure_equilibria(payoffs)):
        payoffs = rng.random(payoffs.shape)
    if kind.endswith("zero-sum"):
        payoffs[1] = (kind != "zero-sum") * 0.1 * payoffs[1] - payoffs[0]
    return ep.NormalFormGame(payoffs)


class Case(NamedTuple):
    """A problem to time: on a random game of this shape and kind, or a real table of this name."""

    shape: tuple[int, ...]
    kind: str
    concept: str
    objective: Any
    peers: Peers

    def game(self) -> ep.NormalFormGame:
        if self.kind in NAMES:
            return benchmark(self.kind).truth
        return random_game(self.shape, self.kind)


CASES = [
    Case((300, 300), "zero-sum", "nash", None, MINIMAX),
    Case((100, 100), "no pure", "nash", None, PIVOTING),
    Case((10, 10, 10), "no pure", "nash", None, POLYMATRIX),
    Case((20, 20, 20), "no pure", "ce", "welfare", WELFARE),
    Case((30, 30), "nearly zero-sum", "ce", "welfare", WELFARE),
    Case((30, 30), "any", "ce", "entropy", CONIC),
    Case((30, 30), "zero-sum", "cce", "entropy", CONIC),
]
REAL_CASES = [
    Case((10, 10), "soccer", "nash", None, MINIMAX),
    Case((43, 43), "bots", "nash", None, MINIMAX),
    Case((43, 43), "bots", "ce", "welfare", WELFARE),
    Case((43, 43), "bots", "ce", "entropy", GRADIENT),
]
SLOW_CASES = [
    Case((1000, 1000), "zero-sum", "nash", None, MINIMAX),
    Case((100, 100), "no pure", "cce", "welfare", WELFARE),
    Case((100, 100), "no pure", "ce", "welfare", WELFARE),
    Case((100, 100), "any", "ce", "entropy", GRADIENT),
]


def _timed(run: Callable[[], Any], game: ep.NormalFormGame, concept: str) -> str:
    """The cells "seconds | gap": the best of three runs, or one run if it takes long."""
    seconds: list[float] = []
    while len(seconds) < 3 and sum(seconds) < 5:
        start = time.perf_counter()
        policy = run()
        seconds.append(time.perf_counter() - start)
    if policy is None:
        return f"{min(seconds):.3g} | failed"
    share = ep.gap(game, policy, concept) / payoff_ranges(game.payoffs).max()
    return f"{min(seconds):.3g} | {share:.0e}"


def _ours(game: ep.NormalFormGame, case: Case) -> ep.Policy:
    return ep.solve(game, case.concept, objective=case.objective).policy


def print_times(cases: list[Case]) -> None:
    """One row a solver. Peers get their matrices ready-made, outside the clock."""
    print("\n| Game | Problem | Solver | Seconds | Gap / range |\n|---|---|---|--:|--:|")
    for case in cases:
        game = case.game()
        problem = case.concept + (f", most {case.objective}" if case.objective else "")
        label = f"| {' x '.join(map(str, case.shape))}, {case.kind} | {problem} |"
        print(label, f"equiprobe | {_timed(partial(_ours, game, case), game, case.concept)} |")
        for name, peer in case.peers.items():
            try:
                cells = _timed(peer(game, case.concept), game, case.concept)
            except ImportError:
                cells = "not installed |"
            print(label, f"{name} | {cells} |", flush=True)


def main(arguments: list[str] | None = None) -> int:
    """Print both tables. The exit status is 1 if a gap misses the target."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=1000, help="random degenerate games")
    parser.add_argument("--quick", action="store_true", help="leave out the slowest timings")
    options = parser.parse_args(arguments)
    families = {"random degenerate": list(map(degenerate_game, range(options.games)))}
    path = DATA.parent / "awkward_games.json"
    if path.exists():
        awkward = list(map(np.array, json.loads(path.read_text())))
        for scale in SCALES:
            families[f"awkward, times {scale:g}"] = [scale * payoffs for payoffs in awkward]
    else:
        print(f"Skipping the awkward games: {path} is missing", file=sys.stderr)
    gaps = {name: worst_gap(tables) for name, tables in families.items()}
    print("| Games | Count | Worst gap / range |\n|---|--:|--:|")
    for name, gap in gaps.items():
        print(f"| {name} | {len(families[name])} | {gap:.1e} |", flush=True)
    print_times(CASES + REAL_CASES * DATA.is_dir() + SLOW_CASES * (not options.quick))
    return int(max(gaps.values()) >= TARGET)


if __name__ == "__main__":
    sys.exit(main())
