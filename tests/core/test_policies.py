import numpy as np
import pytest

from equiprobe import InputError, JointPolicy, MixturePolicy, NormalFormGame, ProductPolicy, solve
from equiprobe.core.actions import ActionSets
from equiprobe.core.policies import as_policy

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
        ("run.json", "cannot read a policy from a str"),
        (solve(NormalFormGame([TABLE, TABLE])), r"from a Solution; give its \.policy"),
        (("a", "x"), "holds 'a' where probabilities should be.*{profile: probability}"),
        ([{"a": 1}, {"x": 1}], "in the order of their actions"),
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


def test_a_small_support_is_listed_whatever_the_size_of_the_game():
    first, second = np.eye(5)[[0, 4]]
    product = ProductPolicy([0.25 * first + 0.75 * second] + [first] * 99)
    assert product.support() == [((4,) + (0,) * 99, 0.75), ((0,) * 100, 0.25)]
    rows = [[first, (first + second) / 2, np.full(5, 0.2)]] + [[first, first, np.full(5, 0.2)]] * 99
    mixture = MixturePolicy([0.5, 0.5, 0], rows)
    assert mixture.support() == [((0,) * 100, 0.75), ((4,) + (0,) * 99, 0.25)]
    with pytest.raises(InputError, match="too many profiles to list"):
        ProductPolicy([np.full(5, 0.2)] * 100).support()


@pytest.mark.parametrize("seed", range(5))
def test_the_support_is_that_of_the_table(seed):
    rng = np.random.default_rng(seed)
    rows = [rng.multinomial(2, np.full(count, 1 / count), 3) / 2 for count in (3, 4, 5)]
    mixture = MixturePolicy([0.2, 0.3, 0.5], rows)
    for policy in mixture, mixture.component(0):
        table = policy.to_array()
        assert dict(policy.support()) == {tuple(at): table[*at] for at in np.argwhere(table)}


def test_a_policy_prints_briefly():
    assert repr(ProductPolicy(MIXTURES, ACTIONS)) == (
        "ProductPolicy([{'a': 0.25, 'b': 0.75}, {'y': 1.0}])"
    )
    assert repr(ProductPolicy([np.full(100_000, 1e-5)])).endswith(", and 99,992 more}])")
    assert len(repr(ProductPolicy([[0.5, 0.5]] * 10_000))) < 300


def test_names_that_a_file_may_change_still_match():
    prices = ActionSets([[1.0, 2.0], [(1.0, "a"), (2.0, "a")]])
    assert (
        as_policy(JointPolicy(TABLE, [["1", "2"], [(1, "a"), (2, "a")]]), prices).actions == prices
    )
    bots = ActionSets([[object(), object()]] * 2)
    saved = [[str(object), "<object at 0x1>"]] * 2
    assert as_policy(JointPolicy(TABLE, saved), bots).actions == bots
    assert as_policy(JointPolicy(TABLE, ACTIONS), ActionSets([2, 2])).actions.unnamed
