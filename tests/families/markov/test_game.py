import pickle

import numpy as np
import pytest
from scipy import sparse

import equiprobe as ep
from equiprobe.families.markov.episodes import EpisodePlan, as_key

RNG = np.random.default_rng(0)
TRANSITIONS = np.tile(RNG.dirichlet(np.ones(3), (3, 2, 2)), (2, 1, 1, 1, 1))
REWARDS = RNG.random((2, 2, 3, 2, 2))
START = [1, 0, 0]


@pytest.mark.parametrize(
    "transitions",
    [
        TRANSITIONS.tolist(),
        sparse.coo_array(TRANSITIONS),
        sparse.csr_matrix(TRANSITIONS[0].reshape(12, 3)),
        [sparse.csc_array(step.reshape(12, 3)) for step in TRANSITIONS],
    ],
)
def test_every_form_of_transitions_gives_the_same_game(transitions):
    game = ep.MarkovGame(transitions, REWARDS, START)
    assert np.allclose([step.toarray() for step in game.transitions], TRANSITIONS.reshape(2, 12, 3))


def changed(index, row):
    table = TRANSITIONS.copy()
    table[index] = row
    return table


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"transitions": changed((1, 2, 0, 1), [0.5, 0.2, 0])},
            r"step 1, state 2 and profile \(0, 1\) sum to 0.7",
        ),
        ({"transitions": changed((0, 0, 0, 0), [1.5, -0.5, 0])}, "negative"),
        ({"transitions": changed((0, 0, 0, 0), [np.nan, 0, 0])}, "NaN"),
        ({"transitions": TRANSITIONS[:1]}, "each of the 2 steps"),
        ({"transitions": TRANSITIONS[..., :2]}, "step 0 has shape"),
        ({"rewards": REWARDS[0]}, r"\(K, H, S"),
        ({"rewards": REWARDS * np.inf}, "finite"),
        ({"initial": [0.5, 0.5]}, "initial must have shape"),
        ({"states": ["a", "a", "b"]}, "3 different keys"),
        ({"legal": [np.zeros((3, 2)), np.ones((3, 2))]}, "no legal action"),
        ({"legal": [np.ones(5)]}, "one mask per player"),
    ],
)
def test_a_faulty_known_game_is_refused(arguments, message):
    given = {"transitions": TRANSITIONS, "rewards": REWARDS, "initial": START} | arguments
    with pytest.raises(ep.InputError, match=message):
        ep.MarkovGame(**given)


def test_numpy_integers_and_strings_make_the_same_keys():
    key = as_key((np.int64(3), (np.str_("a"), np.True_)))
    assert repr(key) == "(3, ('a', 1))"


def test_a_plan_plays_its_chances_and_is_uniform_over_legal_actions_elsewhere():
    plan = EpisodePlan([{("a", None): 0}], [np.array([[0.25, 0, 0, 0.75, 0, 0]])], (2, 3))
    plan, draws = pickle.loads(pickle.dumps(plan)), (np.arange(12) + 0.5) / 12
    assert [plan.choose(0, ("a", None), u) for u in draws] == [(0, 0)] * 3 + [(1, 0)] * 9
    elsewhere = [plan.choose(0, ("b", ((0, 1), (0, 2))), u) for u in draws]
    assert elsewhere == [pair for pair in [(0, 0), (0, 2), (1, 0), (1, 2)] for _ in range(3)]


def test_a_policy_answers_in_every_state():
    policy = ep.MarkovPolicy.product(
        [[[[1, 0]]], [[[0.5, 0.5]]]], [["u", "d"], ["l", "r"]], ["home"]
    )
    assert policy.at(0, "home").tolist() == [[0.5, 0.5], [0, 0]]
    assert policy.at(0, "away").tolist() == [[0.25, 0.25], [0.25, 0.25]]
    assert policy.act(0, "home", 1)[0] == "u"
    assert policy.states(0) == ["home"]
    with pytest.raises(ep.InputError, match="below the horizon"):
        policy.at(1, "home")
    with pytest.raises(ep.InputError, match=r"call at\(step, state\)"):
        policy.to_array()
