"""The steps that episodes took at one layer."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from equiprobe.core.arrays import Floats, Ints, sum_by
from equiprobe.core.heartbeat import beating

# The successor of a step that ends the episode. As an index, it finds the 0 of `with_end`.
END = -1


class Steps(NamedTuple):
    """Row i: `counts[i]` steps went from `cells[i]` to the state `successors[i]`.

    Attributes:
        rewards: (channels, rows), the mean reward of those steps.
        variances: (channels, rows), how the rewards vary within a row.
    """

    cells: Ints
    successors: Ints
    counts: Floats
    rewards: Floats
    variances: Floats

    @classmethod
    def single(cls, cells: Ints, successors: Ints, rewards: Floats) -> Self:
        """A row for each step."""
        return cls(cells, successors, np.ones(len(cells)), rewards, np.zeros(rewards.shape))

    @classmethod
    def merged(cls, parts: Sequence[Self], keep_rewards: bool) -> Self:
        """One row per cell and successor or, with `keep_rewards`, per reward as well."""
        whole = cls(*(np.concatenate(column, axis=-1) for column in zip(*parts, strict=True)))
        keys = np.vstack(
            [whole.rewards[: None if keep_rewards else 0], whole.successors, whole.cells]
        )
        order = np.lexsort(keys)
        fresh = np.diff(keys[:, order], prepend=np.nan).any(axis=0)
        groups, firsts = np.cumsum(fresh) - 1, order[fresh]
        counts = sum_by(groups, whole.counts[order], len(firsts))
        shares = whole.counts[order] / counts[groups]

        def means(table: Floats) -> Floats:
            return np.array([sum_by(groups, row * shares, len(firsts)) for row in table])

        # Measuring from each row's first reward keeps equal rewards exact.
        offsets = whole.rewards[:, order] - whole.rewards[:, firsts][:, groups]
        shifts = means(offsets)
        variances = means(whole.variances[:, order] + (offsets - shifts[:, groups]) ** 2)
        rewards = whole.rewards[:, firsts] + shifts
        return cls(whole.cells[firsts], whole.successors[firsts], counts, rewards, variances)

    def where(self, kept: Ints) -> Self:
        """Some of the rows."""
        rewards, variances = self.rewards[:, kept], self.variances[:, kept]
        return type(self)(
            self.cells[kept], self.successors[kept], self.counts[kept], rewards, variances
        )


def with_end(values: Floats) -> Floats:
    """Values of the next layer's states, and last the value of having ended."""
    return np.append(values, 0.0)


def merged_layers(
    earlier: Sequence[Steps], later: Sequence[Steps], keep_rewards: bool
) -> list[Steps]:
    """`Steps.merged` for each layer. The later steps may go deeper."""
    return [
        Steps.merged([*earlier[layer : layer + 1], steps], keep_rewards)
        for layer, steps in enumerate(beating(later))
    ]
