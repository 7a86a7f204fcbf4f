"""A congestion game with far more profiles than a table could hold."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equiprobe.catalog.parts import numbered, positions, with_origin, within
from equiprobe.core.arrays import Floats
from equiprobe.core.sampled import SampledGame
from equiprobe.core.validation import as_count

# Each road's minutes when empty, and the minutes added if every driver takes it.
ROADS = {
    "north bridge": (5, 40),
    "north highway": (40, 5),
    "south highway": (42, 5),
    "south bridge": (5, 40),
    "tunnel": (4, 6),
    "ring road": (68, 10),
}
ROUTES = {
    "north": ("north bridge", "north highway"),
    "south": ("south highway", "south bridge"),
    "tunnel": ("north bridge", "tunnel", "south bridge"),
    "ring road": ("ring road",),
}
_EMPTY, _CROWDING = np.array(list(ROADS.values()), dtype=float).T
_USES = np.array([[road in route for road in ROADS] for route in ROUTES.values()], dtype=float)


@with_origin
def traffic(drivers: int = 40, noise: float = 0.1) -> SampledGame:
    """Forty drivers each pick a route across town; a road slows down as more of them take it.

    A driver's reward is minus their minutes on the way. The network is Braess's, with a ring
    road: the tunnel tempts drivers onto both bridges, and everyone is slower for it.

    Args:
        drivers: The number of players.
        noise: On each day, each road is slower or faster by a uniform share of up to this.
    """
    count, spread = as_count(drivers, "drivers", least=2), within(noise, "noise", 0, 1)
    slowest, fastest = (_USES @ (_EMPTY + _CROWDING)).max(), (_USES @ _EMPTY).min()
    return SampledGame(
        partial(_drive, noise=spread),
        [list(ROUTES)] * count,
        (-np.floor(slowest * (1 + spread) + 1), -np.floor(fastest * (1 - spread))),
        batched=True,
        symmetric=count == 2,
        deterministic=spread == 0,
        players=numbered("driver", count),
    )


def _drive(profiles: NDArray[Any], rng: np.random.Generator, noise: float) -> Floats:
    chosen = positions(profiles, list(ROUTES))
    loads = (chosen[..., None] == np.arange(len(ROUTES))).mean(axis=1) @ _USES
    minutes = (_EMPTY + _CROWDING * loads) * rng.uniform(1 - noise, 1 + noise, loads.shape)
    return -np.take_along_axis(minutes @ _USES.T, chosen, axis=1)
