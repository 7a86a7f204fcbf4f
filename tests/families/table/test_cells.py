import numpy as np
import pytest

import equiprobe as ep
from equiprobe.confidence.moments import Tally
from equiprobe.families.table.certificate.cells import cell_bounds


def test_the_tally_agrees_with_numpy_however_the_samples_are_grouped():
    rng = np.random.default_rng(0)
    cells, rewards = rng.integers(3, size=200), 1e9 + rng.normal(size=(200, 2))
    tally = Tally(2, 4)
    for part in np.split(np.arange(200), [1, 7, 120]):
        tally.add(cells[part], rewards[part])
    counts, means, squares = tally.at(np.arange(3))
    for cell in range(3):
        here = rewards[cells == cell]
        assert counts[cell] == len(here)
        assert means[:, cell] == pytest.approx(here.mean(axis=0), abs=1e-5)
        assert squares[:, cell] == pytest.approx(len(here) * here.var(axis=0), rel=1e-5)


def test_quiet_rewards_give_narrower_bounds_than_hoeffding_allows():
    game, tally = ep.SampledGame(None, [1], (0, 1)), Tally(1, 1)
    tally.add(np.zeros(10_000, dtype=int), np.full((10_000, 1), 0.3))
    lower, upper = cell_bounds(game, tally, 0.05)
    assert lower.item() < 0.3 < upper.item()
    assert upper.item() - 0.3 < np.sqrt(np.log(2 / 0.05) / 20_000)


def test_a_symmetric_constant_sum_game_knows_its_mirror_cells_and_diagonal():
    game = ep.SampledGame(None, [2, 2], deterministic=True, symmetric=True, constant_sum=4)
    tally = Tally(2, 4)
    tally.add(np.array([1]), np.array([[3.0, 1.0]]))
    for end in cell_bounds(game, tally, 0.05):
        assert end.tolist() == [[[2, 3], [1, 2]], [[2, 1], [3, 2]]]
