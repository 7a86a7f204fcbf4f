"""Where to sample a concave game: around a policy for the model, and on rays for a cover."""

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.families.concave.certificate.estimand import Earnings
from equiprobe.families.concave.game import SampledConcaveGame
from equiprobe.families.concave.spaces import Space
from equiprobe.families.structured.game import Rows
from equiprobe.families.structured.lottery import Lottery

# The first probes lie on rays, each where the model has bent by this share of its room.
BEND = 0.3
# A step is a ray's length times exp(-x), for an x up to this, found by bisection.
SHORTEST_STEP, BISECTIONS = 12.0, 7
# The cover adds whatever probes a ray still lacks after this many.
PROBES_PER_RAY = 8


def scatter(
    game: SampledConcaveGame, size: int, around: Lottery | None, rng: np.random.Generator
) -> Rows:
    """Random profiles, all over the game or at several distances from a policy."""
    count = size // 2 if around is None else min(size // 2, 2 * len(game.centre) + 4)
    steps = rng.normal(size=(max(count, 1), len(game.centre))) * game.widths
    if around is None:
        rows = game.centre + 0.4 * steps
    else:
        distances = 0.3 * 0.2 ** rng.random((len(steps), 1))
        rows = rng.choice(around.rows, len(steps), p=around.chances) + distances * steps
    # Each is played at least twice, which shows the noise.
    return np.resize(game.project(rows), (size, len(game.centre)))


def first_probes(
    space: Space, earnings: Earnings, best: Floats, ceiling: float, room: float
) -> Floats:
    """The best response, and probes on rays from it, further apart as the reward falls away."""
    rays = space.directions()
    starts, probes = np.tile(best, (len(rays), 1)), [best[None]]

    def attempt(shrinking: Floats) -> tuple[Floats, Floats]:
        """A step along each ray, and how much more the model bends there than it may."""
        ends = space.project(starts + rays * np.exp(-shrinking)[:, None])
        middle, end = earnings(np.vstack([(starts + ends) / 2, ends])).reshape(2, -1)
        return ends, 2 * middle - end - before - BEND * (room + 4 * (ceiling - before))

    while len(rays) and len(probes) <= PROBES_PER_RAY:
        before = earnings(starts)
        is_whole = attempt(np.zeros(len(rays)))[1] <= 0
        shrinking = np.where(is_whole, 0.0, SHORTEST_STEP)
        for halving in range(1, BISECTIONS + 1):
            longer = np.maximum(shrinking - SHORTEST_STEP / 2**halving, 0)
            shrinking = np.where(attempt(longer)[1] <= 0, longer, shrinking)
        ends = attempt(shrinking)[0]
        moved = (np.abs(ends - starts) / space.widths).max(axis=1) > 1e-6
        probes.append(ends[moved])
        rays, starts = rays[moved & ~is_whole], ends[moved & ~is_whole]
    return np.vstack(probes)
