"""Each feature as a job of any size, for `benchmarks.scaling`."""

import io
import json
import math
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import equiprobe as ep
from benchmarks import symmetric
from benchmarks.games import coin_game, competitive_means, contest
from benchmarks.linear_mixture import random_mixture
from benchmarks.markov_games import coin_markov_game, random_markov_game, sparse_zero_sum_game
from equiprobe.formats.table_writing import write_table
from equiprobe.reports import print_result
from equiprobe.theory.complexity.assessment import assess


class Job(NamedTuple):
    """The same work as a call and as the command's arguments. Files are in the current folder."""

    call: Callable[[], Any]
    command: str | None = None


def seeded() -> np.random.Generator:
    return np.random.default_rng(0)


def square(profiles: int) -> tuple[int, int]:
    return (round(math.sqrt(profiles)),) * 2


def zero_sum_table(profiles: int) -> ep.SampledGame:
    return coin_game(contest(seeded().random(square(profiles))), one_winner=True)


def general_table(profiles: int) -> ep.SampledGame:
    return coin_game(competitive_means(square(profiles), seeded()))


def congestion(players: int, strategies: int = 3) -> symmetric.Case:
    means = symmetric.congestion(seeded(), players, strategies)
    return symmetric.noisy(means, symmetric.each_tosses, players, strategies)


def sampled_game(family: str, size: int) -> Any:
    """A simulator of this family. The command's game files call it too."""
    return {
        "zero-sum": zero_sum_table,
        "general": general_table,
        "crowd": ep.catalog.traffic,
        "symmetric": lambda players: congestion(players).game,
        "markov": lambda states: coin_markov_game(random_markov_game(seeded(), states, 3, (2, 2))),
        "mixture": lambda states: random_mixture(seeded(), states).game,
        "linear": lambda postings: ep.catalog.security(_guards(postings)),
        "concave": ep.catalog.cournot,
        "class": lambda models: ep.catalog.needle_bandit(models // 3),
        "monitoring": lambda prices: ep.catalog.dynamic_pricing(
            np.full(prices, 1 / prices), prices / 2
        ),
    }[family](size)


def learn(family: str, concept: str, size: int, **options: Any) -> Job:
    game, flags = sampled_game(family, size), _flags(options)
    return Job(
        partial(ep.learn, game, concept, seed=0, **options),
        f"learn {_game_file(family, size)} --concept {concept} --seed 0 {flags}",
    )


def certify_policy(profiles: int) -> Job:
    game = zero_sum_table(profiles)
    ep.save(policy := ep.learn(game, epsilon=0.05, seed=0).policy, "policy.json")
    return Job(
        partial(ep.certify, game, policy=policy, epsilon=0.1, seed=0),
        f"certify {_game_file('zero-sum', profiles)} --policy policy.json --epsilon 0.1 --seed 0",
    )


def certify_log(suffix: str, rows: int) -> Job:
    rng, path = seeded(), f"log{suffix}"
    seats = rng.integers(20, size=(2, rows))
    first_wins = rng.random(rows) < 1 / (1 + np.exp((seats[0] - seats[1]) / 10))
    names = np.array([f"agent {number}" for number in range(20)], dtype=object)
    winners = names[np.where(first_wins, *seats)]
    write_table(path, {"a": names[seats[0]], "b": names[seats[1]], "winner": winners})
    return Job(
        partial(ep.certify, path, actions="a,b", winner="winner", symmetric=True),
        f"certify {path} --actions a,b --winner winner --symmetric",
    )


def solve_table(concept: str, profiles: int, opposed: bool = False, **options: str) -> Job:
    shape = square(profiles)
    payoffs = contest(seeded().random(shape)) if opposed else competitive_means(shape, seeded())
    ep.write_game(game := ep.NormalFormGame(payoffs), "game.npy")
    return Job(
        partial(ep.solve, game, concept, **options),
        f"solve game.npy --concept {concept} {_flags(options)}",
    )


def solve_markov(concept: str, states: int) -> Job:
    if concept == "nash":
        return Job(partial(ep.solve, sparse_zero_sum_game(seeded(), states, 10, (4, 4))))
    return Job(partial(ep.solve, random_markov_game(seeded(), states, 5, (3, 3)), concept))


def solve_symmetric(profiles: int) -> Job:
    return Job(partial(ep.solve, _egtaonline_file(profiles)), "solve game.json")


def write_game(suffix: str, profiles: int) -> Job:
    game = ep.NormalFormGame(seeded().random((2, *square(profiles))))
    return Job(partial(ep.write_game, game, f"game{suffix}"))


def read_game(suffix: str, profiles: int) -> Job:
    """The command goes on to look for a pure equilibrium, which takes next to no time."""
    path = f"game{suffix}"
    if suffix == ".json":
        _egtaonline_file(profiles)
        return Job(partial(ep.read_game, path))
    matrix = seeded().random(square(profiles))
    if suffix in (".csv", ".xlsx"):
        columns = {f"column {number}": own for number, own in enumerate(matrix.T)}
        write_table(path, {"row": [f"row {number}" for number in range(len(matrix))]} | columns)
    else:
        ep.write_game(ep.NormalFormGame(contest(matrix)), path)
    return Job(partial(ep.read_game, path), f"solve {path} --concept pure-nash")


def class_file(entries: int) -> Job:
    models = ep.ModelClass.bernoulli(seeded().random(square(entries)))
    return Job(lambda: (ep.write_class(models, "class.json"), ep.read_class("class.json")))


def saved(verb: str, kind: str, size: int) -> Job:
    """Save, load, print or report a result: a CE of a table, or a Markov solution."""
    result = _result(kind, size)
    result.save("result.json")
    return {
        "save": Job(partial(result.save, "result.json")),
        "load": Job(partial(ep.load, "result.json")),
        "print": Job(lambda: print_result(result, io.StringIO())),
        "report": Job(partial(ep.write_report, result, "result.html"), "report result.json"),
    }[verb]


def export(suffix: str, calls: int) -> Job:
    ep.learn(zero_sum_table(100), epsilon=1e-3, budget=calls, seed=0, store="run.db")
    table = f"samples{suffix}"
    return Job(partial(ep.export_samples, "run.db", table), f"export run.db {table}")


def complexity(models: int) -> Job:
    ep.write_class(coins := ep.catalog.needle_bandit(models // 2, 3).models, "class.json")
    return Job(partial(assess, coins, "nash", None, 0.05, 10.0), "complexity class.json")


@cache
def _result(kind: str, size: int) -> ep.Result | ep.Solution:
    if kind == "markov":
        return ep.solve(sparse_zero_sum_game(seeded(), size, 10, (4, 4)))
    return ep.learn(general_table(size), "ce", budget=5_000, seed=0)


def _flags(options: dict[str, Any]) -> str:
    return " ".join(f"--{name} {value}" for name, value in options.items())


def _game_file(family: str, size: int) -> str:
    Path("game.py").write_text(
        f"from benchmarks.scaling_jobs import sampled_game\ngame = sampled_game({family!r}, {size})"
    )
    return "game.py:game"


def _guards(postings: int) -> int:
    return next(guards for guards in range(postings) if math.comb(guards + 5, 5) >= postings)


def _egtaonline_file(profiles: int) -> ep.SymmetricGame:
    """Write game.json, with five strategies and about so many profiles."""
    players = next(count for count in range(profiles) if math.comb(count + 4, 4) >= profiles)
    game, names = symmetric.known(congestion(players, 5)), list("abcde")
    listed = [
        {"all": [group for group in zip(names, counts, payoffs, strict=True) if group[1]]}
        for counts, payoffs in zip(game.profiles.tolist(), game.payoffs.tolist(), strict=True)
    ]
    record = {"players": {"all": players}, "strategies": {"all": names}, "profiles": listed}
    Path("game.json").write_text(json.dumps(record))
    return game
