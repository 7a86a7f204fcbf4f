from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import equiprobe as ep
from benchmarks.games import coin_game
from equiprobe.core.samples import Sample
from equiprobe.formats.logs.reading import read_log
from tests.simulators import PENNIES, assert_honest, coins, random_means

MEANS = random_means((6, 6))


def log_of(means, calls=10_000):
    samples = [Sample(cell, tuple(means[:, *cell]), calls) for cell in np.ndindex(means.shape[1:])]
    return SimpleNamespace(samples=lambda: samples)


def test_a_good_warm_start_saves_calls():
    cold, warm = (
        sum(
            ep.learn(coin_game(MEANS), "cce", epsilon=0.1, seed=seed, warm_start=start).calls
            for seed in range(2)
        )
        for start in (None, log_of(MEANS))
    )
    assert warm < 0.8 * cold


def test_a_false_warm_start_enters_no_bound_and_is_outgrown():
    start = log_of(1 - MEANS, calls=10**7)
    assert ep.Learner(coin_game(MEANS), warm_start=start).result().gap_bound >= 1
    result = ep.learn(
        coin_game(MEANS), "cce", epsilon=0.15, seed=0, warm_start=start, budget=20_000
    )
    assert result.certified
    assert_honest(MEANS, result)


def test_a_deterministic_game_takes_no_payoff_on_trust():
    game = ep.SampledGame(lambda profile, rng: MEANS[:, *profile], [6, 6], deterministic=True)
    result = ep.learn(game, epsilon=1e-6, seed=0, warm_start=log_of(1 - MEANS))
    assert result.certified
    assert_honest(MEANS, result)


def test_the_same_seed_does_not_draw_the_warm_starts_samples_again(tmp_path):
    game = coins(PENNIES)
    ep.learn(game, seed=0, budget=30, store=tmp_path / "first.db")
    cold, warm = (
        {request.seed for request in ep.Learner(game, seed=0, warm_start=start).ask()}
        for start in (None, tmp_path / "first.db")
    )
    assert cold.isdisjoint(warm)


def test_a_logs_text_names_the_games_actions():
    table = pl.DataFrame(
        {"a": ["0", "1", "7"], "b": ["1", "1", "1"], "x": [1.0] * 3, "y": [0.0] * 3}
    )
    log = read_log(table, "a,b", rewards="x,y")
    assert ep.Learner(coins(PENNIES), warm_start=log).result().values[0] > 0.9
    with pytest.raises(ep.InputError, match="no match in the warm start is a profile"):
        ep.Learner(ep.SampledGame(None, [["l", "r"]] * 2, (0, 1)), warm_start=log)


@pytest.mark.parametrize(("start", "cause"), [(3, "path of a store"), ("none.db", "no such file")])
def test_a_bad_warm_start_is_named(start, cause):
    with pytest.raises(ep.InputError, match=cause):
        ep.Learner(coins(PENNIES), warm_start=start)


def test_a_log_given_as_a_path_is_sent_to_read_log(tmp_path):
    (tmp_path / "log.csv").write_text("a,b,winner\n")
    with pytest.raises(ep.StoreError, match=r"not an equiprobe store.*read_log"):
        ep.learn(ep.catalog.chicken(), warm_start=tmp_path / "log.csv")
