import numpy as np
import pytest

import equiprobe as ep


def test_one_buyer_and_one_seller_split_the_closed_form_surplus():
    """With shadings that add up to s, the mean surplus is (1 - s)^2 (1 + 2 s) / 6."""
    game, rng = ep.catalog.call_market(1, 1), np.random.default_rng(0)
    for column, shading in (0, 0.0), (2, 0.4):
        payoffs = game.play(np.tile(np.arange(4) == column, (50_000, 2)) * 1, rng)
        each = (1 - shading) ** 2 * (1 + 2 * shading) / 12
        assert payoffs.mean(axis=0)[[column, 4 + column]] == pytest.approx([each] * 2, abs=0.002)


def test_payoffs_stay_within_the_range():
    game, rng = ep.catalog.get("call-market"), np.random.default_rng(0)
    payoffs = game.play(np.repeat(game.roles.all_profiles(), 5, axis=0), rng)
    assert 0 <= payoffs.min() < payoffs.max() <= 1
