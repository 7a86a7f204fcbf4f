"""Games with state. Each is a simulator, and its `.exact()` is the same game with known chances."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from equiprobe.catalog.parts import numbered, with_origin, within
from equiprobe.core.actions import Profile
from equiprobe.core.validation import as_count
from equiprobe.families.markov.enumerable import Dynamics, EnumerableMarkovGame, Move

Square = tuple[int, int]
Squares = tuple[Square, Square]

HEADINGS = {"north": (-1, 0), "east": (0, 1), "south": (1, 0), "west": (0, -1)}
# A boat's chance of a catch when the stock is full.
CATCH_CHANCES = {"light": 0.6, "heavy": 0.9}


@with_origin
def pursuit(size: int = 3, horizon: int = 3, slip: float = 0.2) -> EnumerableMarkovGame:
    """A pursuer chases an evader on a slippery grid, from opposite corners.

    A state is the two players' squares, each (row, column). Both must try to move to a
    neighbouring square. If they meet or trade squares, the evader pays the pursuer 1 and the
    episode ends.

    Args:
        size: The number of rows, and of columns.
        horizon: The number of moves that the evader must last.
        slip: The chance that a player stays put instead of moving.
    """
    rules = _Pursuit(as_count(size, "size", least=2), within(slip, "slip", 0, 1))
    stakes = [(0, 1), (-1, 0)]
    return EnumerableMarkovGame(
        rules,
        [list(HEADINGS)] * 2,
        horizon,
        stakes,
        return_range=stakes,
        legal_actions=rules.legal_actions,
        constant_sum=0,
        players=["pursuer", "evader"],
    )


@with_origin
def fishery(
    boats: int = 3, seasons: int = 3, stock: int = 3, regrowth: float = 0.3
) -> EnumerableMarkovGame:
    """Three boats share a stock of fish, which heavy fishing runs down.

    The state is the stock, which starts full. Each season a boat lands a catch worth 1 with a
    chance in proportion to the stock: at most 0.6 for "light" fishing and 0.9 for "heavy". Then the
    stock falls by 1 with a chance equal to the share of boats that fished heavily; if it does not,
    it may grow by 1. An empty sea ends the episode.

    Args:
        boats: The number of players.
        seasons: The horizon.
        stock: The full stock.
        regrowth: The chance that a stock which did not fall grows.
    """
    names = numbered("boat", as_count(boats, "boats"))
    rules = _Fishery(as_count(stock, "stock"), within(regrowth, "regrowth", 0, 1))
    return EnumerableMarkovGame(
        rules, [list(CATCH_CHANCES)] * len(names), seasons, (0, 1), players=names
    )


@dataclass(frozen=True)
class _Pursuit(Dynamics):
    size: int
    slip: float

    def starts(self) -> list[tuple[Squares, float]]:
        return [(((0, 0), (self.size - 1, self.size - 1)), 1.0)]

    def legal_actions(self, h: int, state: Squares) -> list[list[str]]:
        inside = set(range(self.size))
        return [[way for way in HEADINGS if inside >= {*_next_to(at, way)}] for at in state]

    def moves(self, h: int, state: Squares, profile: Profile) -> Iterator[tuple[Move, float]]:
        fates = [
            [(_next_to(at, way), 1 - self.slip), (at, self.slip)]
            for at, way in zip(state, profile, strict=True)
        ]
        for (pursuer, first), (evader, second) in itertools.product(*fates):
            caught = pursuer == evader or (evader, pursuer) == state
            yield ((pursuer, evader), (int(caught), -int(caught)), caught), first * second


def _next_to(square: Square, heading: str) -> Square:
    down, across = HEADINGS[heading]
    return square[0] + down, square[1] + across


@dataclass(frozen=True)
class _Fishery(Dynamics):
    full: int
    regrowth: float

    def starts(self) -> list[tuple[int, float]]:
        return [(self.full, 1.0)]

    def moves(self, h: int, state: int, profile: Profile) -> Iterator[tuple[Move, float]]:
        fall = profile.count("heavy") / len(profile)
        stocks = [
            (state - 1, fall),
            (state, (1 - fall) * (1 - self.regrowth)),
            (min(state + 1, self.full), (1 - fall) * self.regrowth),
        ]
        odds = [CATCH_CHANCES[effort] * state / self.full for effort in profile]
        for fates in itertools.product(*([(1, chance), (0, 1 - chance)] for chance in odds)):
            catches, chances = zip(*fates, strict=True)
            for stock, chance in stocks:
                yield (stock, catches, stock == 0), chance * math.prod(chances)
