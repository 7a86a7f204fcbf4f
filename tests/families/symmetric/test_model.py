import numpy as np
import pytest
from scipy.stats import binom

from equiprobe.families.symmetric.model import Curves
from equiprobe.families.symmetric.roles import Roles


@pytest.mark.parametrize("sizes", [(1, 4), (3000, 7)])
def test_a_square_has_the_binomials_moments(sizes):
    roles = Roles(dict(zip("ab", sizes, strict=True)), {"a": 3, "b": 2})
    point, rivals = np.array([0.3, 0.7, 0, 0.999, 0.001]), roles.sizes[roles.owner] - 1
    loads, curves = np.arange(max(sizes)), Curves(roles)
    means, slopes = curves.linearise(np.tile(loads**2.0, (5, 1)), point)
    pairs = rivals * (rivals - 1)
    assert means == pytest.approx(rivals * point + pairs * point**2, rel=1e-9, abs=1e-6)
    assert slopes == pytest.approx(rivals + 2 * pairs * point, rel=1e-6)
    chances = binom.pmf(loads, rivals[:, None], point[:, None])
    expected = (chances[..., None] * curves.waves).sum(axis=1)
    assert curves.mean_waves(point) == pytest.approx(expected, abs=1e-8)
