"""A concave game's gap, by a cover of each player's actions with cells that a few probes bound.

The proof, in docs/proofs/concave.md, needs only that no cell is lost, and that all the vertices of
a cell share one anchor. Where the probes go, and which cells are split, may follow any prediction.
"""

from collections import deque
from collections.abc import Callable, Mapping
from itertools import takewhile
from typing import Any

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.core.policies import Policy
from equiprobe.families.concave.certificate.tangents import Bound, Tangents
from equiprobe.families.concave.game import SampledConcaveGame
from equiprobe.families.concave.spaces import Space
from equiprobe.families.structured.certificate.estimand import Slot
from equiprobe.families.structured.lottery import Lottery

# What a player is predicted to earn at each of some points, against fixed opponents.
Earnings = Callable[[Floats], Floats]

# Refinement stops at these, and the cover's error stays as it then is.
MAX_CELLS = 20_000
MAX_PROBES = 1_000
FINEST_SIDE = 2.0**-20
# Each anchor that a cell tries costs a program per vertex, and far ones seldom help.
ANCHORS_PER_DIMENSION = 3
# A cell is split, and gets no probe, if its centre alone takes this share of the room above it.
SPLITTING_SHARE = 0.8
# A probe's room pays for this many squared coefficients in each dimension.
NOISE_ALLOWED = 4.5


def read_policy(game: SampledConcaveGame, policy: Any) -> tuple[Policy, Lottery]:
    """A user's policy as it is audited, and as a lottery."""
    if isinstance(policy, Policy):
        indices, chances = Lottery.of_policy(policy)
        profiles = policy.actions.profiles(indices)
        rows = np.array([game.row(profile) for profile in profiles])
        lottery = Lottery.of(rows, chances)
        # If a point had to be moved inside, the result names the one that was audited.
        if np.array_equal(rows, [np.concatenate(profile, axis=None) for profile in profiles]):
            return policy, lottery
    elif isinstance(policy, Mapping):
        lottery = Lottery.of_mapping(policy, game)
    else:
        lottery = Lottery.pure(game.row(policy))
    return lottery.policy(game), lottery


def slot(
    game: SampledConcaveGame,
    player: int,
    policy: Lottery,
    earnings: Earnings,
    probes: Floats,
    ceiling: float,
    room: float,
) -> Slot:
    """One player's gap, by a `Cover` that starts from some probes, the best response first."""
    space, own = game.spaces[player], game.own_columns(player)
    played = np.unique(policy.rows[:, own], axis=0)
    # A player with one action needs no arm for following the policy: it is the first probe.
    follow = len(played) > 1
    probes = np.vstack([played[: 1 - follow], *map(space.point, probes)])
    cover = Cover(space, float(game.lipschitz[player]), earnings, probes, not follow, ceiling, room)
    bounds, slack = cover.functionals()
    is_listed = (cover.probes[:, None] == probes[: 2 - follow]).all(axis=2).any(axis=1)
    used = bounds.any(axis=0) | is_listed
    probes = cover.probes[used]
    options = np.vstack([np.eye(len(probes)), bounds[:, used]])
    if follow:
        options = np.column_stack([options, np.zeros(len(options))])
    following = np.eye(options.shape[1])[-1 if follow else 0]
    return Slot(
        player,
        *policy.arms(own, probes, follow),
        options=options - following,
        slack=np.append(np.zeros(len(probes)), slack),
        exact=len(probes),
        value=following,
        describe=lambda probe: f"play {space.actions(probes[[probe]])[0]}",
    )


class Cover:
    """Refines until no bound, with the price of its noise, is more than `room` above `ceiling`.

    Args:
        probes: (n, coordinates), the points to start with. They keep their order.
        from_first: As for `Tangents`.
    """

    def __init__(
        self,
        space: Space,
        lipschitz: float,
        earnings: Earnings,
        probes: Floats,
        from_first: bool,
        ceiling: float,
        room: float,
    ) -> None:
        self._space, self._lipschitz, self._earnings = space, lipschitz, earnings
        self._from_first, self._ceiling, self._room = from_first, ceiling, room
        self.probes, self._rewards = probes[:0], np.zeros(0)
        self._kept: dict[tuple[int, bytes], Bound] = {}
        self._add_probes(probes[np.sort(np.unique(probes, axis=0, return_index=True)[1])])

    def functionals(self) -> tuple[Floats, Floats]:
        """Coefficients (functionals, probes) and slacks: no action earns more than the largest."""
        bounds = list({id(bound): bound for bound in self._refine()}.values())
        coefficients = np.zeros((len(bounds), len(self.probes)))
        for row, bound in zip(coefficients, bounds, strict=True):
            row[bound.probes] = bound.coefficients
        return coefficients, np.array([bound.slack for bound in bounds])

    def _refine(self) -> list[Bound]:
        """A bound at each vertex of each cell."""
        space, done, count = self._space, [], 1
        cells = deque([(np.zeros(space.dimension), np.ones(space.dimension))])
        while cells:
            low, high = cells.popleft()
            if not len(hull := space.hull(low, high)):
                continue
            bounds = self._within(hull, self._room)
            if bounds is None and self._needs_probe(centre := space.project(hull.mean(0)[None])):
                self._add_probes(centre)
                bounds = self._within(hull, self._room)
            if bounds is None and count < MAX_CELLS and (high - low).max() > FINEST_SIDE:
                longest = np.arange(space.dimension) == (high - low).argmax()
                middle = (low + high) / 2
                cells.append((low, np.where(longest, middle, high)))
                cells.append((np.where(longest, middle, low), high))
                count += 1
            else:
                done += bounds or self._cheapest(hull)
        return done

    def _anchors(self, hull: Floats) -> list[int]:
        near = self._tangents.nearest(
            hull.mean(axis=0), ANCHORS_PER_DIMENSION * self._space.dimension
        )
        return list(dict.fromkeys([0, *near]))

    def _within(self, hull: Floats, room: float) -> list[Bound] | None:
        """One anchor's bound at each vertex, if some anchor keeps them all within the room."""
        for anchor in self._anchors(hull):
            bounds = (self._bound(anchor, vertex, room) for vertex in hull)
            kept = list(takewhile(lambda bound: bound.score <= self._ceiling + room, bounds))
            if len(kept) == len(hull):
                return kept
        return None

    def _bound(self, anchor: int, vertex: Floats, room: float) -> Bound:
        """A bound that fits is kept when probes are added, so that neighbouring cells share it."""
        key = anchor, vertex.tobytes()
        bound = self._kept.get(key)
        if bound is None or bound.score > self._ceiling + room:
            bound = self._kept[key] = self._tangents.bound(anchor, vertex)
        return bound

    def _cheapest(self, hull: Floats) -> list[Bound]:
        tries = ([self._tangents.bound(each, one) for one in hull] for each in self._anchors(hull))
        return min(tries, key=lambda bounds: max(bound.score for bound in bounds))

    def _needs_probe(self, centre: Floats) -> bool:
        if len(self.probes) >= MAX_PROBES or (self.probes == centre).all(axis=1).any():
            return False
        lag = max(self._ceiling - float(self._earnings(centre)[0]), 0.0)
        return self._within(centre, SPLITTING_SHARE * (self._room + lag) - lag) is None

    def _add_probes(self, points: Floats) -> None:
        self.probes = np.vstack([self.probes, points])
        self._rewards = np.append(self._rewards, self._earnings(points))
        # A model need not be concave, so the search for its best point may have missed one.
        self._ceiling = max(self._ceiling, self._rewards.max())
        rooms = self._room + self._ceiling - self._rewards
        rooms[0] = self._room
        prices = rooms / (NOISE_ALLOWED * self._space.dimension)
        self._tangents = Tangents(
            self._space, self._lipschitz, self.probes, self._rewards, prices, self._from_first
        )
