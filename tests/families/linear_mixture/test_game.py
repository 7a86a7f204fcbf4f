import numpy as np
import pytest
from scipy import sparse

import equiprobe as ep

STATES, STEPS, THETA = 3, 2, np.array([0.1, 0.9])
KERNELS = np.random.default_rng(0).dirichlet(np.ones(STATES), (STATES, 2, 2)).swapaxes(2, 3)
PAYOFFS = np.tile([[0.9, 0.3], [0.0, 1.0]], (1, STATES, 1, 1))
MATRICES = [sparse.csr_array(KERNELS[..., part].reshape(-1, STATES)) for part in range(2)]


def step(h, state, profile, rng):
    won = rng.random() < PAYOFFS[0, state, *profile] @ THETA
    return int(rng.choice(STATES, p=KERNELS[state, *profile] @ THETA)), [float(won)], False


def game(**changes):
    declared = {
        "transition_features": KERNELS,
        "reward_features": PAYOFFS,
        "norm_bound": 1,
        "initial": np.eye(STATES)[0],
    }
    return ep.SampledLinearMixtureGame(
        lambda rng: 0, step, [2], STEPS, (0, 1), **declared | changes
    )


@pytest.mark.parametrize(
    "transitions",
    [KERNELS, [KERNELS] * STEPS, sparse.coo_array(np.stack([KERNELS] * STEPS)), MATRICES],
    ids=["shared", "by step", "sparse", "matrices"],
)
def test_every_layout_gives_forms_with_the_true_chances_and_rewards(transitions):
    first, last = game(transition_features=transitions).features
    assert (first.dimension, len(last.chances)) == (1, 0)
    base, slopes = first.rewards[0, :, 0], first.rewards[0, :, 1:]
    unknown, misfit, *_ = np.linalg.lstsq(slopes, (PAYOFFS @ THETA).ravel() - base)
    assert misfit < 1e-20
    assert np.linalg.norm(unknown) <= first.norm_bound
    assert first.chances @ np.r_[1, unknown] == pytest.approx((KERNELS @ THETA).ravel())


def test_rounding_in_the_features_does_not_pass_for_knowledge():
    errors = np.random.default_rng(1).uniform(-2e-6, 2e-6, KERNELS.shape)
    result = ep.learn(game(transition_features=KERNELS + errors), epsilon=0.1, seed=0)
    assert result.calls > 0
    assert result.value_intervals[0, 0] <= 1.8 <= result.value_intervals[0, 1]


def test_a_parameter_that_the_row_sums_pin_down_needs_no_episodes():
    known = game(
        transition_features=KERNELS @ THETA[:, None], reward_features=PAYOFFS @ THETA[:, None]
    )
    result = ep.learn(known, epsilon=1e-6, seed=0)
    assert (result.certified, result.calls) == (True, 0)
    assert result.values == pytest.approx([1.8])


def test_a_store_refuses_other_features(tmp_path):
    options = {"seed": 0, "budget": 5, "store": tmp_path / "run.db"}
    ep.learn(game(), **options)
    with pytest.raises(ep.InputError, match="its features"):
        ep.learn(game(transition_features=KERNELS[::-1]), **options)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"transition_features": KERNELS[:2]}, "transition_features must have shape"),
        ({"transition_features": MATRICES[:1]}, "2 sparse matrices"),
        ({"transition_features": KERNELS * np.nan}, "finite"),
        ({"transition_features": KERNELS**2}, "no parameter makes every row"),
        ({"reward_features": PAYOFFS[0]}, "reward_features must have shape"),
        ({"reward_features": np.zeros((1, STATES, 2, 201))}, "from 1 to 200"),
        ({"norm_bound": 0}, "above 0"),
        ({"norm_bound": 1e30}, "rounding in the features"),
        ({"norm_bound": 0.5}, "at least 0.707107"),
        ({"initial": [0.5, 0.2, 0.2]}, "initial"),
        ({"states": "aab"}, "3 different keys"),
    ],
)
def test_a_bad_declaration_is_named(changes, message):
    with pytest.raises(ep.InputError, match=message):
        game(**changes)
