"""A game whose mean payoffs are known."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.core.actions import ActionSets, ActionsLike
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_floats, player_names


class NormalFormGame:
    """A known game of K players.

    Args:
        payoffs: (K, A1, ..., AK); `payoffs[k][profile]` is what player k earns.
        actions: Per player, the actions in table order. By default 0 to A - 1.
        players: The players' names.

    Attributes:
        read_as: How `read_game` took a matrix, in words. None for any other game.
    """

    read_as: str | None = None

    def __init__(
        self,
        payoffs: ArrayLike,
        actions: ActionsLike | None = None,
        *,
        players: Iterable[str] | None = None,
    ) -> None:
        table = as_floats(payoffs, "payoffs")
        if table.ndim < 2 or len(table) != table.ndim - 1:
            raise InputError(
                f"payoffs must have shape (K, A1, ..., AK), one table per player, not "
                f"{table.shape}; for a zero-sum matrix A, pass [A, -A]"
            )
        self.actions = ActionSets(table.shape[1:] if actions is None else actions)
        if self.actions.shape != table.shape[1:]:
            raise InputError(
                f"the players have {self.actions.shape} actions, "
                f"but each payoff table has shape {table.shape[1:]}"
            )
        if not np.isfinite(table).all():
            player, cell = np.argwhere(~np.isfinite(table.reshape(len(table), -1)))[0]
            raise InputError(
                f"player {player}'s payoff at profile {self.actions.profile(cell)} "
                f"is {table[player].flat[cell]}; payoffs must be finite, not NaN or infinite"
            )
        table.flags.writeable = False
        self.payoffs = table
        self.players = player_names(players, len(table))

    def __repr__(self) -> str:
        words = f"read as {self.read_as}" if self.read_as else self.actions.shape_in_words
        return f"NormalFormGame({words})"
