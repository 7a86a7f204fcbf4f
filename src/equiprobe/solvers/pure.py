"""Pure Nash equilibria, by comparing every profile with the best responses to it."""

import numpy as np

from equiprobe.arrays import Floats, Ints

# Normalised payoffs this close differ only by rounding, as 0.1 + 0.2 and 0.3 do.
TIE = 1e-13


def pure_gaps(payoffs: Floats, before: Floats | None = None) -> Floats:
    """(A1, ..., AK): the gap of each pure profile, for payoffs (K, A1, ..., AK).

    With `before`, the profile that is left pays by that table and the player's other actions pay
    by `payoffs`, so a pair of bounds on the payoffs gives bounds on the gaps. Both may be infinite.
    """
    total = np.zeros(payoffs.shape[1:])
    for player, table in enumerate(payoffs):
        if before is None:
            reached, left = table.max(axis=player, keepdims=True), table
        else:
            reached, left = _best_other_action(table, player), before[player]
        total += np.subtract(reached, left, out=np.zeros_like(total), where=reached > left)
    return total


def pure_equilibria(unit: Floats) -> Ints:
    """The cells that are equilibria of normalised payoffs."""
    stable = np.ones(unit.shape[1:], dtype=bool)
    for player, table in enumerate(unit):
        stable &= table >= table.max(axis=player, keepdims=True) - TIE
    return np.flatnonzero(stable)


def pure_mixtures(cell: int, shape: tuple[int, ...]) -> list[Floats]:
    """The mixtures that play one cell."""
    actions = np.unravel_index(cell, shape)
    return [np.eye(1, count, int(action))[0] for count, action in zip(shape, actions, strict=True)]


def _best_other_action(table: Floats, player: int) -> Floats:
    """At each profile, the most that the player earns by a different action."""
    leader = table.argmax(axis=player, keepdims=True)
    others = table.copy()
    np.put_along_axis(others, leader, -np.inf, axis=player)
    best = np.repeat(table.max(axis=player, keepdims=True), table.shape[player], axis=player)
    np.put_along_axis(best, leader, others.max(axis=player, keepdims=True), axis=player)
    return best
