"""Gambit's collection of games, with the equilibria that Gambit's own tests expect."""

import json
import re
from fractions import Fraction

import numpy as np

import equiprobe as ep
from tests.solvers.known_games import defined_gaps, same_rows


def read_payoffs(path):
    nested = [[]]
    for token in re.findall(r'"(?:\\.|[^"\\])*"|[{}]|[^\s,{}"]+', path.read_text()):
        if token == "{":
            nested.append([])
        elif token == "}":
            nested[-2].append(nested.pop())
        else:
            nested[-1].append(token)
    players, strategies, *body = (item for item in nested[0][4:] if item[0] != '"')
    shape = [len(entry) if isinstance(entry, list) else int(entry) for entry in strategies]
    if isinstance(body[0], list):
        outcomes = [[0] * len(players)] + [outcome[1:] for outcome in body[0]]
        body = [payoff for index in body[1:] for payoff in outcomes[int(index)]]
    return numbers(body).reshape((len(players), *shape), order="F")


def numbers(fractions):
    return np.array([float(Fraction(fraction)) for fraction in fractions])


def test_every_game_is_solved(public_data):
    paths = sorted((public_data / "gambit").rglob("*.nfg"))
    assert paths
    for payoffs in map(read_payoffs, paths):
        for concept, objective in [("nash", None), ("cce", "welfare"), ("ce", "entropy")]:
            policy = ep.solve(ep.NormalFormGame(payoffs), concept, objective=objective).policy
            assert defined_gaps(payoffs, policy.to_array()).sum() <= 1e-7 * np.ptp(payoffs)


def test_the_equilibria_are_those_that_gambit_lists(public_data):
    folder = public_data / "gambit"
    for name, known in json.loads((folder / "expected_equilibria.json").read_text()).items():
        game = ep.NormalFormGame(read_payoffs(folder / name))
        expected = [np.concatenate(list(map(numbers, each))) for each in known["equilibria"]]
        if len(game.players) == 2:
            found = [np.concatenate(each.policy.marginals()) for each in ep.equilibria(game)]
            assert same_rows(found, expected)
        elif known["complete"]:
            found = np.concatenate(ep.solve(game).policy.marginals())
            assert np.abs(expected - found).max(axis=1).min() < 1e-6
