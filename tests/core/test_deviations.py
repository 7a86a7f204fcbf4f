import numpy as np
import pytest

from equiprobe import Concept, InputError, JointPolicy, NormalFormGame
from equiprobe.core.actions import ActionSets
from equiprobe.core.concepts import (
    Deviations,
    action_values,
    as_concept,
    exact_player_gaps,
    exact_values,
)
from tests.solvers.known_games import CHICKEN, defined_gaps

SHAPES = [(3,), (1, 3), (3, 4), (2, 3, 2)]


def random_case(shape):
    rng = np.random.default_rng(sum(shape))
    weights = rng.random(shape) * (rng.random(shape) < 0.7)
    weights.flat[0] = 1
    return NormalFormGame(rng.normal(size=(len(shape), *shape))), weights / weights.sum()


def family(name, actions):
    if name != "listed":
        return as_concept(name).deviations(actions)
    rules = [
        [{0: count - 1}, np.full((count, count), 1 / count), lambda told: (0,) * len(told)]
        for count in actions.shape
    ]
    return Concept(rules).deviations(actions)


@pytest.mark.parametrize("name", ["nash", "cce", "ce"])
@pytest.mark.parametrize("shape", SHAPES)
def test_gaps_match_trying_every_deviation(shape, name):
    game, joint = random_case(shape)
    gaps = exact_player_gaps(game, JointPolicy(joint), as_concept(name))
    assert gaps == pytest.approx(defined_gaps(game.payoffs, joint, name))


@pytest.mark.parametrize("name", ["nash", "cce", "ce", "listed"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_view_of_a_family_gives_the_same_gains(shape, name):
    game, joint = random_case(shape)
    deviations, flat = family(name, game.actions), game.payoffs.reshape(len(shape), -1)
    gains = deviations.gains(game.payoffs, joint)
    assert gains == pytest.approx(Deviations.gains(deviations, game.payoffs, joint))

    weights = np.random.default_rng(0).random(len(gains))
    by_cell = deviations.cell_gains(game.payoffs, weights)
    assert by_cell == pytest.approx(Deviations.cell_gains(deviations, game.payoffs, weights))
    assert np.vdot(by_cell, joint) == pytest.approx(weights @ gains)

    def earned(flows, players):
        paid = flows.mass * flat[players[flows.owner], flows.cell]
        return np.bincount(flows.owner, paid, len(players))

    reached = earned(deviations.arrivals(joint), deviations.option_player)
    left = earned(deviations.departures(joint), deviations.slot_player)
    assert reached - left[deviations.option_slot] == pytest.approx(gains)
    best = [max(0, *slot) for slot in np.split(gains, deviations.slot_start[1:])]
    assert best == pytest.approx(deviations.slot_gains(gains))


def test_a_large_shift_does_not_drown_the_gap():
    policy = JointPolicy([[1 / 3, 1 / 3], [1 / 3, 0]])
    gaps = exact_player_gaps(NormalFormGame(CHICKEN + 1e15), policy, as_concept("ce"))
    assert gaps == pytest.approx([0, 0], abs=1e-12)


def test_values():
    assert exact_values(NormalFormGame(CHICKEN), JointPolicy([[0, 0.5], [0, 0.5]])).tolist() == [
        1,
        3.5,
    ]
    rng = np.random.default_rng(0)
    table, mixtures = rng.random((2, 3, 4)), [rng.random(count) for count in (2, 3, 4)]
    expected = np.einsum("abc,b->ac", table, mixtures[1])
    assert action_values(table, mixtures, [2, 0]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "option", "words"),
    [
        ("nash", 3, "play y"),
        ("cce", 2, "follow the policy"),
        ("ce", 6, "when told y, play x"),
        ("ce", 1, "when told a, play b"),
    ],
)
def test_options_are_described_by_their_actions(name, option, words):
    actions = ActionSets([["a", "b"], ["x", "y"]])
    assert family(name, actions).describe(option, actions) == words


def test_too_many_swaps_are_refused_before_they_are_listed():
    with pytest.raises(InputError, match="10,000,000,004 swaps"):
        family("ce", ActionSets([2, 100_000]))
