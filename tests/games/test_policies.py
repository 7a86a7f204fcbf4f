import numpy as np
import pytest

from equiprobe import InputError, JointPolicy, ProductPolicy
from equiprobe.games import ActionSets, as_policy

ACTIONS = ActionSets([["a", "b"], ["x", "y"]])
MIXTURES = [[0.25, 0.75], [0.0, 1.0]]
TABLE = [[0, 0.25], [0, 0.75]]


@pytest.mark.parametrize(
    "form",
    [
        MIXTURES,
        TABLE,
        {("a", "y"): 0.25, ("b", "y"): 0.75},
        ProductPolicy(MIXTURES),
        JointPolicy(TABLE),
    ],
)
def test_every_form_reads_as_the_same_policy(form):
    policy = as_policy(form, ACTIONS)
    assert policy.to_array().tolist() == TABLE
    assert [mixture.tolist() for mixture in policy.marginals()] == MIXTURES
    draws = policy.sample(4000, 0)
    assert set(draws[:, 1]) == {"y"}
    assert np.mean(draws[:, 0] == "a") == pytest.approx(0.25, abs=0.03)
    assert (draws == policy.sample(4000, np.random.default_rng(0))).all()


def test_a_joint_policy_is_sampled_jointly():
    draws = JointPolicy(np.eye(2) / 2).sample(50, 0)
    assert (draws[:, 0] == draws[:, 1]).all()


def test_the_support_lists_the_likeliest_first():
    assert JointPolicy(TABLE, ACTIONS).support() == [(("b", "y"), 0.75), (("a", "y"), 0.25)]


def test_rounding_is_removed():
    [mixture] = ProductPolicy([[0.333333, 0.666666, -1e-15]]).marginals()
    assert mixture.tolist() == pytest.approx([1 / 3, 2 / 3, 0], abs=1e-15)


def test_a_product_too_large_for_a_table_can_still_be_sampled():
    policy = ProductPolicy([np.full(10, 0.1)] * 30)
    assert policy.sample(2, 0).shape == (2, 30)
    with pytest.raises(InputError, match="over the limit"):
        policy.to_array()


@pytest.mark.parametrize(
    ("form", "message"),
    [
        (0.5, "cannot read a policy"),
        ([0.5, 0.5], "does not fit the game"),
        ([[0.5, 0.6], [0.5, 0.5]], "player 0's probabilities must sum to 1"),
        ([[1.5, -0.5], [0.5, 0.5]], r"entry \[1\] is -0.5"),
        ([[np.nan, 1], [0.5, 0.5]], "is nan"),
        ({("a", "z"): 1}, "'z' is not an action of player 1"),
        (ProductPolicy([[1], [1]]), r"over \(1, 1\) actions"),
        (ProductPolicy(MIXTURES, [["b", "a"], ["x", "y"]]), "another order"),
    ],
)
def test_a_bad_policy_names_the_cause(form, message):
    with pytest.raises(InputError, match=message):
        as_policy(form, ACTIONS)
