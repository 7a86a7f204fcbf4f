import numpy as np
import pytest

import equiprobe as ep
from equiprobe.catalog.crowds import traffic


def test_minutes_match_a_sum_by_hand():
    profile = np.array([["north", "tunnel", "tunnel", "ring road"]])
    tunnel = (5 + 40 * 3 / 4) + (4 + 6 / 2) + (5 + 40 / 2)
    minutes = [(5 + 40 * 3 / 4) + (40 + 5 / 4), tunnel, tunnel, 68 + 10 / 4]
    days = traffic(4).play(profile.repeat(20_000, axis=0), np.random.default_rng(0))
    assert -days.mean(axis=0) == pytest.approx(minutes, abs=0.1)


def test_drivers_settle_on_routes_that_are_slower_than_shunning_the_tunnel():
    game = traffic(noise=0)
    result = ep.learn(game, "nash", epsilon=1e-6, seed=0)
    shunning = game.play(np.array([["north", "south"] * 20]), np.random.default_rng(0))
    assert result.certified
    assert result.values.mean() < shunning.mean()
