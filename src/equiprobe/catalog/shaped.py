"""Games with too many actions for a table, whose rewards have a known shape."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equiprobe.arrays import Floats
from equiprobe.catalog.parts import numbered, postings, with_origin, within
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_count
from equiprobe.families.concave.game import SampledConcaveGame
from equiprobe.families.concave.spaces import Box
from equiprobe.families.linear.game import SampledLinearGame

SITES = {"airport": 10, "harbour": 8, "station": 7, "stadium": 5, "market": 4, "museum": 3}
MAX_POSTINGS = 200_000


@with_origin
def security(guards: int = 8, sites: Mapping[str, float] | None = None) -> SampledLinearGame:
    """A defender posts guards at six sites, and an attacker strikes one; rewards are linear.

    Each guard at the site stops the attack with chance 0.3, independently. If none does, the
    attacker wins the site's worth from the defender. A posting is a tuple of the guards at each
    site, and its features are the chances that an attack on each would get through.

    Args:
        guards: The number of guards.
        sites: Each site's worth, by name. By default six, worth from 10 down to 3.
    """
    count, given = as_count(guards, "guards"), SITES if sites is None else sites
    if not isinstance(given, Mapping) or len(given) < 2:
        raise InputError(f"sites must be a dict of two or more worths by name, not {given!r}")
    worth = {str(name): within(own, f"{name}'s worth", 1e-9, np.inf) for name, own in given.items()}
    if (total := math.comb(count + len(worth) - 1, count)) > MAX_POSTINGS:
        raise InputError(f"the guards have {total:,} postings, and the limit is {MAX_POSTINGS:,}")
    exposure = {posting: 0.7 ** np.array(posting) for posting in postings(count, len(worth))}
    position = {name: index for index, name in enumerate(worth)}

    def play(profiles: NDArray[Any], rng: np.random.Generator) -> Floats:
        chances = np.array([exposure[posting][position[site]] for posting, site in profiles])
        damage = np.array([worth[site] for _, site in profiles]) * (
            rng.random(len(chances)) < chances
        )
        return np.column_stack([0 - damage, damage])

    most = max(worth.values())
    return SampledLinearGame(
        play,
        [exposure, dict(zip(worth, np.eye(len(worth)), strict=True))],
        [(-most, 0), (0, most)],
        batched=True,
        constant_sum=0,
        players=["defender", "attacker"],
    )


@with_origin
def cournot(
    firms: int = 3, cost: float = 2.0, capacity: float = 4.0, noise: float = 2.0
) -> SampledConcaveGame:
    """Three firms each choose any quantity up to a capacity, and the price falls with the total.

    The price is 10 less the total quantity, plus a shock to demand, and it may be negative. In
    equilibrium each firm makes (10 - cost) / (firms + 1), if its capacity allows.

    Args:
        firms: The number of players.
        cost: What a unit costs to make.
        capacity: The most that a firm can make.
        noise: The shock is uniform between minus this and this.
    """
    count, markup = as_count(firms, "firms"), 10 - within(cost, "cost", 0, 10)
    most, shock = within(capacity, "capacity", 1e-3, 10), within(noise, "noise", 0, 100)

    def play(quantities: Floats, rng: np.random.Generator) -> Floats:
        margins = markup - quantities.sum(axis=1) + rng.uniform(-shock, shock, len(quantities))
        profits: Floats = quantities * margins[:, None]
        return profits

    best = min((markup + shock) / 2, most)
    return SampledConcaveGame(
        play,
        [Box(0, most)] * count,
        (min(0, most * (markup - count * most - shock)), best * (markup + shock - best)),
        lipschitz=max(markup, (count + 1) * most - markup),
        batched=True,
        players=numbered("firm", count),
    )
