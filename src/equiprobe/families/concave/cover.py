"""A cover of one player's actions by cells, each bounded from the rewards at a few probes.

The proof needs only that no cell is lost, and that all the vertices of a cell share one anchor.
Where the probes go, and which cells are split, is left to the model.
"""

from collections import deque
from itertools import takewhile

import numpy as np

from equiprobe.core.arrays import Bools, Floats
from equiprobe.families.concave.search import Earnings
from equiprobe.families.concave.spaces import Space
from equiprobe.families.concave.tangents import Bound, Tangents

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
# The first probes lie on rays, each where the model has bent by this share of its room.
SEED_BEND = 0.3
# A step is a ray's length times exp(-x), for an x up to this, found by bisection.
SHORTEST_STEP, BISECTIONS = 12.0, 7
# Refinement adds whatever probes a ray still lacks after this many.
SEEDS_PER_RAY = 8


class Cover:
    """Refines until no bound, with the price of its noise, is more than `room` above `ceiling`.

    Args:
        probes: (n, coordinates), the points to start with. They keep their places, and the last
            is the best response.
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
        seeds = np.vstack([probes, self._seeds(probes[-1])])
        self._add_probes(seeds[np.sort(np.unique(seeds, axis=0, return_index=True)[1])])

    def forms(self) -> tuple[Floats, Floats]:
        """Coefficients (forms, probes) and slacks: no action earns more than the largest form."""
        bounds = list({id(bound): bound for bound in self._refine()}.values())
        forms = np.zeros((len(bounds), len(self.probes)))
        for row, bound in zip(forms, bounds, strict=True):
            row[bound.probes] = bound.coefficients
        return forms, np.array([bound.slack for bound in bounds])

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

    def _seeds(self, best: Floats) -> Floats:
        """Probes along rays from the best response, further apart as the reward falls away."""
        space, rays = self._space, self._space.directions()
        last, seeds = np.tile(best, (len(rays), 1)), [best[None]]
        for _ in range(SEEDS_PER_RAY):
            chosen, whole = self._steps(last, rays)
            moved = (np.abs(chosen - last) / space.widths).max(axis=1) > 1e-6
            seeds.append(chosen[moved])
            going = moved & ~whole
            if not going.any():
                break
            rays, last = rays[going], chosen[going]
        return np.vstack(seeds)

    def _steps(self, starts: Floats, rays: Floats) -> tuple[Floats, Bools]:
        """How far the model bends little along each ray, and whether that is all the way."""
        before = self._earnings(starts)
        allowed = SEED_BEND * (self._room + 4 * (self._ceiling - before))

        def attempt(shrinking: Floats) -> tuple[Floats, Bools]:
            ends = self._space.project(starts + rays * np.exp(-shrinking)[:, None])
            middle, end = self._earnings(np.vstack([(starts + ends) / 2, ends])).reshape(2, -1)
            return ends, 2 * middle - end - before <= allowed

        whole = attempt(np.zeros(len(rays)))[1]
        shrinking = np.where(whole, 0.0, SHORTEST_STEP)
        for halving in range(1, BISECTIONS + 1):
            longer = np.maximum(shrinking - SHORTEST_STEP / 2**halving, 0)
            shrinking = np.where(attempt(longer)[1], longer, shrinking)
        return attempt(shrinking)[0], whole
