import itertools

import numpy as np
import pytest

import equiprobe as ep
from tests.simulators import PENNIES, assert_honest, coins


def raising_after(calls, error):
    count, honest = itertools.count(), coins(PENNIES).play

    def play(profile, rng):
        if next(count) == calls:
            raise error
        return honest(profile, rng)

    return ep.SampledGame(play, [2, 2], (0, 1))


@pytest.mark.parametrize("calls", [0, 5, 1500])
def test_ctrl_c_returns_the_best_policy_with_an_honest_bound(calls):
    result = ep.learn(raising_after(calls, KeyboardInterrupt), epsilon=0.001, seed=0)
    assert (result.status, result.certified, result.calls) == ("interrupted", False, calls)
    assert_honest(PENNIES, result)
    assert calls < 1500 or result.gap_bound < 0.5


@pytest.mark.parametrize("cause", [ZeroDivisionError("no market"), SystemExit(0)])
def test_a_failing_simulator_is_reported_with_its_profile_and_the_result_so_far(cause):
    with pytest.raises(ep.SimulatorError, match=r"at profile \([01], [01]\), with seed") as caught:
        ep.learn(raising_after(200, cause), epsilon=0.001, seed=0)
    error = caught.value
    assert error.__cause__ is cause
    assert str(error.profile) in str(error)
    assert (error.result.status, error.result.calls) == ("failed", 200)
    assert_honest(PENNIES, error.result)


@pytest.mark.parametrize("actions", [["a", "b"], [0.5, 1.5], [(0, 1), (1, 0)]])
def test_a_batch_holds_the_actions_themselves_and_keeps_to_max_in_flight(actions):
    batches = []

    def play(profiles, rng):
        batches.append(profiles)
        return np.zeros(profiles.shape)

    game = ep.SampledGame(play, [actions] * 2, (0, 1), batched=True)
    result = ep.learn(game, seed=0, budget=100, max_in_flight=7)
    assert max(map(len, batches)) == 7
    assert set(np.concatenate(batches).ravel().tolist()) == set(actions)
    assert result.policy.sample(3, 0).dtype == batches[0].dtype


def test_progress_reports_a_falling_bound_and_a_fair_forecast():
    seen = []
    result = ep.learn(coins(PENNIES), epsilon=0.1, seed=0, progress=seen.append)
    bounds = [progress.gap_bound for progress in seen]
    assert bounds == sorted(bounds, reverse=True)
    assert (seen[0].calls, seen[-1].calls, seen[-1].calls_left) == (0, result.calls, 0)
    halfway = next(progress for progress in seen if progress.calls > result.calls / 2)
    assert 0.5 < (halfway.calls + halfway.calls_left) / result.calls < 2


def test_a_failing_batch_names_its_profiles():
    game = ep.SampledGame(lambda profiles, rng: 1 / 0, [["a"], ["x", "y"]], (0, 1), batched=True)
    with pytest.raises(ep.SimulatorError, match=r"batch of \d+, at profile .*\('a', 'y'\)"):
        ep.learn(game, seed=0)
