from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest

import equiprobe as ep
from equiprobe.engine.problem import as_problem
from equiprobe.runs.store.warm_start import warm_samples
from tests.runs import kinds
from tests.runs.kinds import query
from tests.simulators import PENNIES, coins, same_result


@pytest.fixture
def store(tmp_path):
    return tmp_path / "run.db"


class Side(Enum):
    LEFT, RIGHT = 0, 1


def test_actions_that_are_objects_are_known_again(store):
    def made_afresh():
        def timid():
            return 0

        def bold():
            return 1

        def play(profile, rng):
            return rng.random(2) < PENNIES[:, profile[0](), profile[1].value]

        return ep.SampledGame(play, [[timid, bold], list(Side)], (0, 1))

    games = made_afresh(), made_afresh()
    first, again = (ep.learn(game, epsilon=0.4, seed=0, store=store) for game in games)
    assert same_result(first, again)
    warm = ep.Learner(games[1], warm_start=store).result()
    assert warm.values.tolist() != [0.5, 0.5]


class Plain:
    pass


class Vague:
    def __repr__(self):
        return "a bot"


@dataclass(eq=False)
class Bot:
    level: object

    def __call__(self):
        return self.level


class Bid(NamedTuple):
    price: int


class Ask(NamedTuple):
    price: int


def closure(level):
    def bot():
        return level

    return bot


def local_class(level):
    class Local:
        def __new__(cls):
            return level

    return Local


def exact(actions, pays=lambda action: action()):
    return ep.SampledGame(lambda profile, rng: [pays(profile[0])], [actions], deterministic=True)


@pytest.mark.parametrize(
    "action", [Plain(), lambda: 0, partial(closure, 1), closure(Plain()), Bot(np.zeros(5000))]
)
def test_an_action_without_a_name_is_refused_by_stores_alone(action, store):
    game = exact(["rest", action], pays=lambda played: float(played == "rest"))
    with pytest.raises(ep.StoreError, match=r"action 1 again.*__repr__"):
        ep.learn(game, epsilon=0.1, store=store)
    assert not store.exists()
    assert ep.learn(game, epsilon=0.1).certified
    ep.learn(exact(["rest"], pays=len), epsilon=0.1, store=store)
    with pytest.raises(ep.StoreError, match="no name of its own"):
        ep.learn(game, epsilon=0.1, warm_start=store)


@pytest.mark.parametrize(
    "make",
    [
        lambda own: ep.SampledGame(None, [own], (0, 1)),
        lambda own: ep.SampledLinearGame(None, [dict(zip(own, np.eye(2), strict=True))], (0, 1)),
        lambda own: kinds.markov(actions=own),
    ],
)
def test_actions_that_share_a_name_are_refused(make, store):
    with pytest.raises(ep.StoreError, match="actions 0 and 1 apart: both are named a bot"):
        ep.Learner(make([Vague(), Vague()]), store=store)


@pytest.mark.parametrize("make", [Bot, closure, local_class])
def test_actions_from_one_maker_are_not_taken_for_each_other(make, store, tmp_path):
    for levels in (1, 2), (1, 2, 0), (1, 2, 3), (2, 1):
        result = ep.learn(exact(list(map(make, levels))), epsilon=0.1, seed=0, store=store)
        assert result.policy.to_array().argmax() == np.argmax(levels)
    assert ep.export_samples(store, tmp_path / "calls.csv") == result.calls
    assert query(store, "SELECT count(DISTINCT played) FROM samples") == [(4,)]


def test_named_tuples_keep_their_class(store):
    for actions in [Bid(1)], [Bid(1), Ask(1)]:
        game = exact(actions, pays=lambda action: float(isinstance(action, Bid)))
        result = ep.learn(game, epsilon=0.1, store=store)
    assert result.policy.to_array().tolist() == [1, 0]
    assert query(store, "SELECT count(DISTINCT played) FROM samples") == [(2,)]


def test_two_players_may_each_have_an_action_of_one_name(store):
    game = ep.SampledGame(lambda *_: (0, 0), [[Bot(0), Bot(1)] for _ in range(2)], (0, 1))
    ep.learn(game, seed=0, budget=30, store=store)
    samples = warm_samples(store, as_problem(game).codec(game), None)
    cells = {game.actions.locate(sample.played) for sample in samples}
    assert [(len(cells),)] == query(store, "SELECT count(DISTINCT played) FROM samples") > [(1,)]


def test_strategies_that_are_functions_go_on_in_one_leg(store):
    games = [kinds.symmetric(strategies=[closure(0), closure(1)]) for _ in range(2)]
    for game, budget in zip(games, (5, 10), strict=True):
        ep.learn(game, seed=0, budget=budget, store=store)
    assert query(store, "SELECT leg, count(*) FROM samples GROUP BY 1") == [(0, 10)]


@pytest.mark.parametrize("rule", [lambda to: {1 - to: to}, lambda to: lambda profile: (to, to)])
def test_concepts_of_one_name_are_told_apart_by_their_rules(rule, store):
    for to, legs in (0, 1), (0, 1), (1, 2), (0, 2):
        with ep.Learner(
            coins(PENNIES), ep.Concept([[rule(to)], [{0: 1}, {1: 0}]]), store=store
        ) as learner:
            learner.ask(1)
        assert query(store, "SELECT count(*) FROM legs") == [(legs,)]
