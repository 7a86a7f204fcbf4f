"""Convex sets of actions: boxes, balls and simplices."""

import itertools
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_count, as_floats, as_number

# Shares of a number's size that rounding may leave, after some arithmetic in each precision.
SINGLE_ROUNDING, DOUBLE_ROUNDING = 1e-6, 1e-14


class Space(ABC):
    """One player's actions. A *cell* is a box within the unit cube of `dimension` coordinates.

    Attributes:
        centre: A point in the middle.
        widths: How far each coordinate ranges.
        dimension: The coordinates that are free.
        scalar: Whether an action is a number, and not a tuple of them.
    """

    def __init__(self, centre: Floats, widths: Floats, dimension: int, scalar: bool) -> None:
        self.centre, self.widths, self.dimension, self.scalar = centre, widths, dimension, scalar

    @abstractmethod
    def project(self, points: Floats) -> Floats:
        """The actions nearest to some points (n, coordinates)."""

    @abstractmethod
    def hull(self, low: Floats, high: Floats) -> Floats:
        """Points whose convex hull holds all the actions in a cell; none if it has none."""

    def directions(self) -> Floats:
        """Ways to leave a point, spread evenly, each about as long as the set is wide."""
        ways = [own for own in itertools.product((-1, 0, 1), repeat=self.dimension) if any(own)]
        lengths = np.linalg.norm(ways, axis=1, keepdims=True)
        directions: Floats = (ways / lengths * self.widths)[lengths.ravel() < 1.5]
        return directions

    def actions(self, points: Floats) -> list[Any]:
        """Points as a simulator gets them."""
        return list(points[:, 0].tolist() if self.scalar else map(tuple, points.tolist()))

    def point(self, action: Any) -> Floats:
        """An action's coordinates, moved inside if rounding left it out; or an InputError."""
        point = as_floats(action, "an action").ravel()
        if point.size == len(self.centre) and np.isfinite(point).all():
            nearest: Floats = self.project(point[None])[0]
            error, (own_error, room) = np.abs(nearest - point), self._tolerances(point)
            if (error <= own_error).all():
                return point
            if (error <= room).all():
                return nearest
        raise InputError(f"{action!r} is not a point of {self}")

    def _tolerances(self, point: Floats) -> tuple[Floats, Floats]:
        """How far `project` may move a point that is inside, and how far outside one may be."""
        own_error = DOUBLE_ROUNDING * (np.abs(self.centre) + self.widths)
        return own_error, own_error + SINGLE_ROUNDING * np.minimum(self.widths, np.abs(point).max())


class Box(Space):
    """Each coordinate between two limits. With two numbers, an action is a number."""

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        ends = _coordinates(low, "a box's low"), _coordinates(high, "a box's high")
        if ends[0].shape != ends[1].shape and ends[0].ndim and ends[1].ndim:
            raise InputError(f"a box needs as many lows as highs, not {low!r} and {high!r}")
        self.low, self.high = map(np.atleast_1d, np.broadcast_arrays(*ends))
        if not (self.low < self.high).all():
            raise InputError(f"a box needs low < high in each coordinate, not {low!r} and {high!r}")
        scalar = not ends[0].ndim and not ends[1].ndim
        super().__init__((self.low + self.high) / 2, self.high - self.low, len(self.low), scalar)

    def project(self, points: Floats) -> Floats:
        nearest: Floats = np.minimum(np.maximum(points, self.low), self.high)
        return nearest

    def hull(self, low: Floats, high: Floats) -> Floats:
        corners: Floats = self.low + self.widths * _corners(low, high)
        return corners

    def _tolerances(self, point: Floats) -> tuple[Floats, Floats]:
        # Clipping is exact, and one coordinate's rounding does not reach another.
        single = SINGLE_ROUNDING * np.minimum(self.widths, np.abs(point))
        return 0 * point, super()._tolerances(point)[0] + single

    def __repr__(self) -> str:
        low, high = self.actions(np.array([self.low, self.high]))
        return f"Box({low}, {high})"


class Ball(Space):
    """The points within a Euclidean distance of a centre."""

    def __init__(self, centre: ArrayLike, radius: float = 1.0) -> None:
        given = _coordinates(centre, "a ball's centre")
        self.radius = as_number(radius, "a ball's radius")
        if self.radius <= 0:
            raise InputError(f"a ball's radius must be above 0, not {self.radius:g}")
        widths = np.full(given.size, 2 * self.radius)
        super().__init__(np.atleast_1d(given), widths, given.size, not given.ndim)

    def project(self, points: Floats) -> Floats:
        offsets = points - self.centre
        excess = np.linalg.norm(offsets, axis=1, keepdims=True) / self.radius
        return np.where(excess > 1, self.centre + offsets / np.maximum(excess, 1), points)

    def hull(self, low: Floats, high: Floats) -> Floats:
        low, high = 2 * low - 1, 2 * high - 1
        if np.linalg.norm(np.clip(0, low, high)) > 1:
            return np.zeros((0, self.dimension))
        outward = (low + high) / max(float(np.linalg.norm(low + high)), 1e-300)
        return self.centre + self.radius * _cut(_corners(low, high), outward)

    def __repr__(self) -> str:
        return f"Ball({self.actions(self.centre[None])[0]}, {self.radius})"


class Simplex(Space):
    """The ways to split a total into `size` parts, none of them negative."""

    def __init__(self, size: int, total: float = 1.0) -> None:
        size = as_count(size, "a simplex's size", least=2)
        self.total = as_number(total, "a simplex's total")
        if self.total <= 0:
            raise InputError(f"a simplex's total must be above 0, not {self.total:g}")
        widths = np.full(size, self.total)
        super().__init__(widths / size, widths, size - 1, False)

    def project(self, points: Floats) -> Floats:
        sums = np.cumsum(-np.sort(-points, axis=1), axis=1) - self.total
        shifts = (sums / np.arange(1, points.shape[1] + 1)).max(axis=1, keepdims=True)
        projected: Floats = np.maximum(points - shifts, 0.0)
        return projected

    def hull(self, low: Floats, high: Floats) -> Floats:
        free = _cut(_corners(low, high), np.ones(self.dimension))
        return self.total * np.column_stack([free, 1 - free.sum(axis=1)])

    def directions(self) -> Floats:
        pairs = itertools.permutations(np.diag(self.widths), 2)
        return np.array([gaining - losing for gaining, losing in pairs])

    def __repr__(self) -> str:
        return f"Simplex({len(self.centre)}, {self.total})"


def _coordinates(values: ArrayLike, what: str) -> Floats:
    array = as_floats(values, what)
    if array.ndim > 1 or not array.size or not np.isfinite(array).all():
        raise InputError(f"{what} must be a finite number or a list of them, not {values!r}")
    return array


def _corners(low: Floats, high: Floats) -> Floats:
    return np.array(list(itertools.product(*zip(low.tolist(), high.tolist(), strict=True))))


def _cut(corners: Floats, normal: Floats) -> Floats:
    """The vertices of the part of a box in which `normal @ x <= 1`."""
    heights = corners @ normal - 1
    inside, outside = np.nonzero((heights < 0)[:, None] & (heights > 0))
    is_edge = np.count_nonzero(corners[inside] != corners[outside], axis=1) == 1
    inside, outside = inside[is_edge], outside[is_edge]
    shares = (heights[inside] / (heights[inside] - heights[outside]))[:, None]
    crossings = corners[inside] + shares * (corners[outside] - corners[inside])
    return np.vstack([corners[heights <= 0], crossings])
