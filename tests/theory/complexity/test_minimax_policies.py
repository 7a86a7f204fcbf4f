import numpy as np
import pytest

import equiprobe as ep
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.minimax_policies import as_policy_of, minimax_policy
from tests.theory.complexity.classes import OWN_CONCEPT, games


@pytest.mark.parametrize("concept", ["cce", "ce", "nash", "pure-nash", OWN_CONCEPT], ids=str)
def test_the_policy_has_the_gap_that_is_claimed(concept):
    models, members = games(0, 6), np.array([0, 2, 5])
    instance = Instance(models, concept)
    found = minimax_policy(instance, members)
    policy = as_policy_of(instance, found.joint)
    gaps = [ep.gap(ep.NormalFormGame(table), policy, concept) for table in models.payoffs]
    assert instance.gaps(found.joint) == pytest.approx(gaps, abs=1e-12)
    assert np.take(gaps, members).max() == pytest.approx(found.upper, abs=1e-12)
    assert concept == "nash" or found.lower == pytest.approx(found.upper, abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_the_search_over_products_comes_near_a_fine_grid(seed):
    instance = Instance(games(seed, 3), "nash")
    chances = np.linspace(0, 1, 201)
    mixtures = np.stack([chances, 1 - chances])
    grid = np.einsum("ai,bj->abij", mixtures, mixtures).reshape(4, -1)
    best = instance.table.gaps(grid).max(axis=0).min()
    found = minimax_policy(instance, np.arange(3))
    assert found.lower <= best + 1e-12
    assert found.upper <= best + 0.005
