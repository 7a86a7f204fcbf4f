"""Games of many interchangeable players."""

from functools import partial

import numpy as np

from equiprobe.catalog.parts import with_origin
from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.validation import as_count
from equiprobe.families.symmetric.game import SampledSymmetricGame

SHADINGS = np.array([0.0, 0.1, 0.2, 0.4])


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
