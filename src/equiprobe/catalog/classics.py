"""Textbook games of a few players, small enough for a table, with some luck added to each."""

import math
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equiprobe.arrays import Floats
from equiprobe.catalog.parts import numbered, positions, postings, with_origin, within
from equiprobe.core.errors import InputError
from equiprobe.core.sampled import SampledGame
from equiprobe.core.validation import MAX_TABLE_ENTRIES, as_count

STAY_OUT = "stay out"


@with_origin
def chicken(slip: float = 0.1) -> SampledGame:
    """Two drivers swerve or dare; a correlated equilibrium can pay more in all than any Nash.

    Daring pays 7 against a driver who swerves, and that driver gets 2. Two who swerve get 6
    each, and two who dare get nothing.

    Args:
        slip: The chance that a player's action is replaced by a uniformly random one.
    """
    return _slippery_game({"swerve": [6, 2], "dare": [7, 0]}, slip, "driver")


@with_origin
def rock_paper_scissors(slip: float = 0.1, tie: float = 0.5) -> SampledGame:
    """Rock, paper, scissors with slips of the hand; the only Nash equilibrium is uniform.

    A win pays 1 and a loss 0.

    Args:
        slip: The chance that a player's action is replaced by a uniformly random one.
        tie: What a tie pays each player. At 0 this is Shapley's game, in which a mediator who
            avoids ties gives both players more than the Nash equilibrium does.
    """
    draw = within(tie, "tie", 0, 1)
    rows = {"rock": [draw, 0, 1], "paper": [1, draw, 0], "scissors": [0, 1, draw]}
    return _slippery_game(rows, slip, "player")


def _slippery_game(rows: dict[str, list[float]], slip: float, role: str) -> SampledGame:
    """A symmetric game, from what each action earns against each of the other player's."""
    table = np.array(list(rows.values()), dtype=float)
    chance = within(slip, "slip", 0, 1)
    totals = np.unique(table + table.T)
    return SampledGame(
        partial(_play, actions=list(rows), table=table, slip=chance),
        [list(rows)] * 2,
        (table.min(), table.max()),
        batched=True,
        constant_sum=totals[0] if len(totals) == 1 else None,
        symmetric=True,
        deterministic=chance == 0,
        players=numbered(role, 2),
    )


def _play(
    profiles: NDArray[Any], rng: np.random.Generator, actions: list[str], table: Floats, slip: float
) -> Floats:
    meant = positions(profiles, actions)
    slipped = rng.random(meant.shape) < slip
    played = np.where(slipped, rng.integers(len(actions), size=meant.shape), meant)
    return table[played, played[:, ::-1]]


@with_origin
def blotto(soldiers: int = 5, fields: int = 3, noise: float = 0.5) -> SampledGame:
    """Two colonels split their soldiers over battlefields; whoever takes more fields wins.

    An action is a tuple with the soldiers sent to each field. A field goes to the larger force
    after Gaussian luck is added to the difference. A win pays 1, a draw 1/2 and a loss 0.

    Args:
        soldiers: The size of each army.
        fields: The number of battlefields.
        noise: The standard deviation of the luck, in soldiers. At 0, equal forces take nothing.
    """
    splits = _splits(as_count(soldiers, "soldiers"), as_count(fields, "fields"))
    luck = within(noise, "noise", 0, math.inf)
    return SampledGame(
        partial(_battle, fields=len(splits[0]), noise=luck),
        [splits, splits],
        (0, 1),
        batched=True,
        constant_sum=1,
        symmetric=True,
        deterministic=luck == 0,
        players=["Blotto", "Enemy"],
    )


def _splits(soldiers: int, fields: int) -> list[tuple[int, ...]]:
    count = math.comb(soldiers + fields - 1, soldiers)
    if count**2 > MAX_TABLE_ENTRIES:
        raise InputError(
            f"{soldiers} soldiers on {fields} fields give {count:,} actions each, too many for a "
            f"table; use fewer soldiers or fields"
        )
    return postings(soldiers, fields)


def _battle(profiles: NDArray[Any], rng: np.random.Generator, fields: int, noise: float) -> Floats:
    forces = np.reshape(profiles.tolist(), (len(profiles), 2, fields))
    leads = rng.normal(forces[:, 0] - forces[:, 1], noise)
    outcomes: Floats = np.sign(np.sign(leads).sum(axis=1))
    return np.stack([1 + outcomes, 1 - outcomes], axis=1) / 2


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
