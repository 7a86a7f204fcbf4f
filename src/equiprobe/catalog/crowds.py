"""Games of many players, with far more profiles than a table could hold."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equiprobe.arrays import Floats, Ints
from equiprobe.catalog.parts import numbered, positions, with_origin, within
from equiprobe.core.sampled import SampledGame
from equiprobe.core.validation import as_count
from equiprobe.families.symmetric.game import SampledSymmetricGame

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
SHADINGS = np.array([0.0, 0.1, 0.2, 0.4])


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


@with_origin
def call_market(buyers: int = 6, sellers: int = 4) -> SampledSymmetricGame:
    """Buyers and sellers trade at one price; each picks how far to shade their private value.

    Each trader has one unit to buy or sell, with a value or cost that is uniform on [0, 1]. Buyers
    bid their value less the shading, and sellers ask their cost plus it. The highest bids meet the
    lowest asks, at the middle of the prices that clear the market.

    Args:
        buyers: The number of buyers.
        sellers: The number of sellers.
    """
    players = {"buyer": as_count(buyers, "buyers"), "seller": as_count(sellers, "sellers")}
    names = [f"shade {shading:g}" if shading else "truthful" for shading in SHADINGS]
    return SampledSymmetricGame(
        partial(_clear, buyers=players["buyer"], sellers=players["seller"]),
        players,
        dict.fromkeys(players, names),
        (0, 1),
        batched=True,
    )


def _clear(counts: Ints, rng: np.random.Generator, buyers: int, sellers: int) -> Floats:
    calls, kinds = counts.shape
    chosen = np.repeat(np.tile(np.arange(kinds), calls), counts.ravel()).reshape(calls, -1)
    sides = np.repeat([1, -1], [buyers, sellers])
    values = rng.random(chosen.shape)
    offers = values - sides * np.tile(SHADINGS, 2)[chosen]
    # There are as many units as sellers, and they end up with those who offer the most for them.
    ranked = np.sort(offers, axis=1)
    prices = ranked[:, buyers - 1 : buyers + 1].mean(axis=1, keepdims=True)
    surplus = np.where(sides * (offers - prices) > 0, sides * (values - prices), 0.0)
    totals = np.zeros(counts.shape)
    np.add.at(totals, (np.arange(calls)[:, None], chosen), surplus)
    return totals / np.maximum(counts, 1)
