import cvxpy as cp
import numpy as np
import pytest

import equiprobe as ep
from benchmarks.wider_games import draw_case
from equiprobe.core.concepts import NASH
from equiprobe.families.table import searches
from equiprobe.families.table.certificate.audit import Gaps
from equiprobe.families.table.model import Model
from equiprobe.families.table.searches import NashSearch
from equiprobe.families.table.steering import SmoothedMaximumProgram


@pytest.mark.parametrize("seed", range(3))
def test_both_methods_solve_the_steering_program_as_cvxpy_does(seed):
    rng, own = np.random.default_rng(seed), np.repeat(np.eye(2), 6, axis=0)
    slopes, offsets = rng.normal(0, 20, (12, 12)), rng.normal(0, 3, 12)
    smoothing, pull, aim = rng.uniform(2, 6, 12), rng.uniform(5, 30, 12), np.full(12, 1 / 6)
    x, levels = cp.Variable(12, nonneg=True), cp.Variable(2)
    excess = cp.pos(slopes @ x + offsets - own @ levels)
    cost = cp.sum(levels) + ((1 / smoothing) @ excess**2 + pull @ (x - aim) ** 2) / 2
    cp.Problem(cp.Minimize(cost), [own.T @ x == 1]).solve()
    program = SmoothedMaximumProgram(slopes, offsets, smoothing, pull, aim, own)
    for found in program.exactly(), program.by_descent(aim):
        assert found / (own @ (found @ own)) == pytest.approx(x.value, abs=0.02)


def test_the_search_leaves_a_wide_equilibrium_for_a_narrow_one():
    game = ep.SampledGame(None, (3, 3), (0, 1))
    search, none = NashSearch(Gaps(game, NASH), 0.05), np.zeros((2, 3, 3))
    chase = np.stack([np.eye(3), np.roll(np.eye(3), 1, axis=1)])
    assert len(search.propose(Model(chase, none, none)).support()) == 9
    # Even mixing is still an equilibrium when both players want to match, but so is any match.
    assert len(search.propose(Model(np.stack([np.eye(3)] * 2), none, none)).support()) == 1


def test_a_profile_that_just_misses_does_not_starve_the_search_for_an_equilibrium(monkeypatch):
    # With this much hope, the unexplored equilibrium looks worse than the best profile for ever.
    monkeypatch.setattr(searches, "OPTIMISM", 2.0)
    assert ep.learn(draw_case("quiet").game, "nash", epsilon=0.05, budget=20_000, seed=0).certified
