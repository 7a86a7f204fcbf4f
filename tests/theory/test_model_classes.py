import numpy as np
import pytest

import equiprobe as ep

HALVES = np.full((2, 3, 2), 0.5)


def changed(table, index, value):
    table = table.copy()
    table[index] = value
    return table


def test_bernoulli_games_show_one_bit_per_player():
    models = ep.GameClass.bernoulli([[[[0.9]], [[0.2]]]], [["a"], ["b"]])
    assert models.outcomes == ("00", "01", "10", "11")
    assert models.observations[0, 0, 0] == pytest.approx([0.08, 0.02, 0.72, 0.18])
    assert models.decision(0) == ("a", "b")


def test_a_grid_of_hidden_rewards():
    def buyer(price, limit, fee):
        return [price > limit, price <= limit], (price - fee) * (price <= limit)

    models = ep.ModelClass.from_grid(buyer, {"limit": np.array([1, 2]), "fee": [0.5]}, [1, 2, 3])
    assert models.names == ("limit=1, fee=0.5", "limit=2, fee=0.5")
    assert models.values.tolist() == [[0.5, 0, 0], [0.5, 1.5, 0]]
    assert models.observations[1, :, 1].tolist() == [1, 1, 0]
    assert (models.decisions, models.decision(2)) == ((1, 2, 3), 3)


def test_a_grid_of_games():
    def game(profile, bonus):
        return [1.0], [profile[0] + bonus, 10 * profile[1]]

    models = ep.GameClass.from_grid(game, {"bonus": [0, 100]}, [2, 3])
    assert models.payoffs[1].tolist() == [[[100] * 3, [101] * 3], [[0, 10, 20]] * 2]


def test_a_class_keeps_its_own_read_only_tables():
    laws = HALVES.copy()
    models = ep.ModelClass(laws, np.zeros((2, 3)))
    laws[:] = 0
    assert models.mixture([0.5, 0.5]).tolist() == HALVES[0].tolist()
    with pytest.raises(ValueError, match="read-only"):
        models.values[0, 0] = 1


def test_rounding_in_probabilities_is_removed():
    models = ep.ModelClass([[[0.333333] * 3]], [[0]])
    assert models.observations.sum() == pytest.approx(1, abs=1e-15)


def test_a_class_joins_a_simulator():
    models = ep.ModelClass.bernoulli([[0.5]])
    assert (models.sampled(None).models, models.sampled(print).observe) == (models, print)
    with pytest.raises(ep.InputError, match="observe must be a function"):
        models.sampled(3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"observations": changed(HALVES, (1, 2), [1.5, -0.5])},
            r"observations\[1, 2, 1\] is -0.5",
        ),
        ({"observations": changed(HALVES, (1, 0, 0), 0.4)}, r"observations\[1, 0\] sums to 0.9"),
        ({"observations": changed(HALVES, (0, 1, 0), np.nan)}, r"observations\[0, 1, 0\] is nan"),
        ({"observations": [[[1], [1], [1]], [[1], [1, 0], [1]]]}, r"\[1, 1\] has length 2"),
        ({"observations": HALVES[0]}, r"shape \(models, decisions, outcomes\)"),
        ({"observations": HALVES[:, :2]}, "axis 1 .* has 2 decisions, but values has 3"),
        ({"observations": np.zeros((0, 3, 2))}, "observations is empty"),
        ({"observations": np.broadcast_to(1.0, (10**5, 10**3, 1))}, "over the limit"),
        ({"values": np.zeros((3, 3))}, "axis 0 .* has 2 models, but values has 3"),
        ({"values": [[0, 0, 0], [0, np.inf, 0]]}, r"values\[1, 1\] is inf"),
        ({"values": [[0, 0, 0], 1]}, r"values\[1\] is 1, but values\[0\] has length 3"),
        ({"values": "high"}, "real numbers"),
        ({"decisions": ["a"]}, "decisions are listed"),
        ({"names": ["a"]}, "2 models, but 1 names"),
        ({"names": ["a", "a"]}, "2 models are named 'a'"),
        ({"outcomes": "ab"}, "must be a list"),
    ],
)
def test_faults_are_refused_with_their_index(options, message):
    with pytest.raises(ep.InputError, match=message):
        ep.ModelClass(**{"observations": HALVES, "values": np.zeros((2, 3))} | options)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ep.GameClass.bernoulli(np.zeros((2, 2, 2))), r"\(models, K, A1, ..., AK\)"),
        (lambda: ep.GameClass.bernoulli([[[[0]], [[2]]]]), r"payoffs\[0, 1, 0, 0\] is 2"),
        (lambda: ep.GameClass.bernoulli(np.zeros((1, 30, *[1] * 30))), "over the limit"),
        (lambda: ep.ModelClass.bernoulli([[0, -1]]), r"means\[0, 1\] is -1"),
        (
            lambda: ep.GameClass(np.ones((1, 2, 3, 1)), np.zeros((1, 2, 2, 2))),
            "3 actions of player 1, but payoffs has 2",
        ),
        (lambda: ep.ModelClass.from_grid(print, {"x": range(10**9)}, 2), "over the limit"),
        (lambda: ep.ModelClass.from_grid(print, {"x": []}, 2), r"grid\['x'\] is empty"),
        (lambda: ep.ModelClass.from_grid(lambda d, x: x, {"x": [1]}, 2), "at 0 with x=1"),
        (
            lambda: ep.GameClass.from_grid(lambda p, x: ([1], x), {"x": [1]}, [2, 2]),
            "2 mean rewards",
        ),
    ],
)
def test_builders_refuse_faults(build, message):
    with pytest.raises(ep.InputError, match=message):
        build()
