"""Games from economics, for any number of players."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equiprobe.catalog.parts import numbered, positions, with_origin, within
from equiprobe.core.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.core.sampled import SampledGame
from equiprobe.core.validation import as_count

STAY_OUT = "stay out"


@with_origin
def auction(bidders: int = 2, shares: Iterable[float] = (0.1, 0.3, 0.5, 0.7, 0.9)) -> SampledGame:
    """A first-price sealed-bid auction; each bidder picks what share of a private value to bid.

    Values are independent and uniform on [0, 1]. The highest bidder earns their value less their
    bid, and the others nothing. It is an equilibrium for all to bid (bidders - 1) / bidders.

    Args:
        bidders: The number of players.
        shares: The shares of the value that may be bid, each between 0 and 1.
    """
    count = as_count(bidders, "bidders", least=2)
    checked = [within(share, "a share", 0, 1) for share in shares]
    by_name = {f"{100 * share:g}% of value": share for share in checked}
    if len(by_name) < 2:
        raise InputError(f"shares needs at least two different shares, not {checked}")
    return SampledGame(
        partial(_sell, shares=by_name),
        [list(by_name)] * count,
        (0, 1 - min(checked)),
        batched=True,
        symmetric=count == 2,
        players=numbered("bidder", count),
    )


@with_origin
def market_entry(
    firms: int = 3, markets: Mapping[str, float] | None = None, cost: float = 2.0
) -> SampledGame:
    """Three firms each enter one market or stay out; those in a market share its random demand.

    A market's demand is uniform between half its mean and one and a half times its mean. A firm
    that enters earns an equal share of it, less the cost. One that stays out earns nothing.

    Args:
        firms: The number of players.
        markets: Each market's mean demand, by name. By default city 10, town 6 and village 3.
        cost: What entering costs.
    """
    count = as_count(firms, "firms", least=2)
    given = {"city": 10, "town": 6, "village": 3} if markets is None else markets
    if not isinstance(given, Mapping) or not given or STAY_OUT in given:
        raise InputError(f"markets must be a dict of mean demands by market name, not {given!r}")
    demands = {
        str(name): within(mean, f"{name}'s demand", 0, np.inf) for name, mean in given.items()
    }
    fee = within(cost, "cost", 0, np.inf)
    return SampledGame(
        partial(_trade, demands=demands, cost=fee),
        [[*demands, STAY_OUT]] * count,
        (
            min(0, 0.5 * min(demands.values()) / count - fee),
            max(0, 1.5 * max(demands.values()) - fee),
        ),
        batched=True,
        symmetric=count == 2,
        players=numbered("firm", count),
    )


def _sell(profiles: NDArray[Any], rng: np.random.Generator, shares: dict[str, float]) -> Floats:
    chosen = np.array(list(shares.values()))[positions(profiles, list(shares))]
    values = rng.random(chosen.shape)
    bids = chosen * values
    # Bids tie only when everyone bids nothing; the bidders then share the good.
    winners = bids == bids.max(axis=1, keepdims=True)
    surplus: Floats = (1 - chosen) * values * winners / winners.sum(axis=1, keepdims=True)
    return surplus


def _trade(
    profiles: NDArray[Any], rng: np.random.Generator, demands: dict[str, float], cost: float
) -> Floats:
    chosen = positions(profiles, [*demands, STAY_OUT])
    drawn = rng.uniform(0.5, 1.5, (len(chosen), len(demands) + 1)) * [*demands.values(), 0]
    crowds = (chosen[:, :, None] == chosen[:, None, :]).sum(axis=2)
    profits = np.take_along_axis(drawn, chosen, axis=1) / crowds - cost
    return np.where(chosen < len(demands), profits, 0.0)
