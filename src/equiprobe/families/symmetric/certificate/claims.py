"""What an audit of a role-symmetric game bounds from above."""

from itertools import product
from typing import Self

import numpy as np

from equiprobe.core.arrays import Floats, Ints, best_in_groups
from equiprobe.families.symmetric.game import SampledSymmetricGame

# Roles are audited together, which saves calls, for as long as their choices number at most this.
MOST_CHOICES = 400


def role_stakes(game: SampledSymmetricGame) -> Floats:
    """(R,): the most that each role can add to the gap, in the game's units."""
    stakes: Floats = game.roles.sizes * np.diff(game.reward_range)[:, 0]
    return stakes


class RoleClaim:
    """A sum, over blocks of roles, of the largest among some *choices*.

    A choice is a sum of quantities, one for each role of its block, each times the role's share of
    the stakes. The *columns* are the choices, and then every such term alone, for the intervals.

    Attributes:
        picks: (quantities, columns), the weight of each quantity in each column.
        block: (choices,), the block of each choice.
        block_shares: Each block's share of the stakes.
        ceiling: The most that a column's absolute weights add up to at a profile of a `Pool`, for
            each of the pool's points.
        negated: Whether it is minus a gain, rather than the gap.
    """

    def __init__(self, game: SampledSymmetricGame, blocks: list[list[tuple[int, ...]]]) -> None:
        stakes = role_stakes(game)
        shares = stakes / stakes.sum()
        self.scales = np.tile(np.concatenate([shares[game.roles.owner], shares]), 2)
        choices = [list(choice) for block in blocks for choice in block]
        picked = np.zeros((len(self.scales), len(choices)))
        for column, choice in enumerate(choices):
            picked[choice, column] = 1
        self.picks = self.scales[:, None] * np.hstack([picked, np.eye(len(self.scales))])
        self.choices = slice(len(choices))
        lengths = list(map(len, blocks))
        self.block: Ints = np.repeat(np.arange(len(blocks)), lengths)
        self.starts: Ints = np.cumsum(lengths) - lengths
        self.block_shares = self.picks[:, self.starts].sum(axis=0)
        self.ceiling = 2 * (float(shares.max()) * len(game.roles.owner) + 1)
        self.negated = bool(picked[len(picked) // 2 :].any())

    @classmethod
    def gap(cls, game: SampledSymmetricGame) -> Self:
        """The gap: a choice is a strategy for each role, and its sum is of their gains."""
        blocks: list[list[tuple[int, ...]]] = []
        for start, own in zip(game.roles.starts.tolist(), game.roles.strategies, strict=True):
            joins = blocks and len(blocks[-1]) * len(own) <= MOST_CHOICES
            pairs = product(blocks.pop() if joins else [()], range(start, start + len(own)))
            blocks.append([(*choice, strategy) for choice, strategy in pairs])
        return cls(game, blocks)

    @classmethod
    def against(cls, game: SampledSymmetricGame, gains: Floats) -> Self:
        """Minus the gain of the deviations that look best. Bounding it bounds the gap below."""
        roles = game.roles
        best = best_in_groups(gains, roles.owner, roles.starts)
        return cls(game, [[tuple(best + len(roles.owner) + len(roles.names))]])

    def maxima(self, values: Floats) -> Floats:
        """The largest value among each block's choices."""
        return np.maximum.reduceat(values[self.choices], self.starts)
