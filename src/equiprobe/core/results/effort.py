"""Where a run's samples went."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from equiprobe.core.arrays import Ints

# Enough for every profile of a 50 x 50 game.
MAX_PLACES = 2500


class Effort(NamedTuple):
    """The most sampled places, such as profiles or states, in the game's own order.

    Attributes:
        columns: What each label of a place is: for profiles, the players' names.
        labels: Per place, one text for each column.
        calls: Per place, the calls that touched it.
    """

    columns: tuple[str, ...]
    labels: tuple[tuple[str, ...], ...]
    calls: tuple[int, ...]

    @classmethod
    def of(
        cls,
        columns: Sequence[str],
        counts: NDArray[Any],
        describe: Callable[[Ints], Iterable[Iterable[Any]]],
    ) -> Self:
        """From the calls at every place, and a function that labels some of the places."""
        places = np.flatnonzero(counts)
        places = np.sort(places[np.argsort(-counts[places], kind="stable")[:MAX_PLACES]])
        labels = tuple(tuple(map(str, label)) for label in describe(places))
        return cls(tuple(columns), labels, tuple(map(int, counts[places])))
