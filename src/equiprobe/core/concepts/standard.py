"""The two standard families of deviations: commit to an action, or swap recommendations."""

import math

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.core.actions import ActionSets
from equiprobe.core.concepts.deviations import (
    Deviations,
    Flows,
    Moves,
    by_own_action,
    join_moves,
    own_actions,
    switched,
)
from equiprobe.core.errors import InputError
from equiprobe.core.validation import MAX_TABLE_ENTRIES


class Commitments(Deviations):
    """A player ignores the policy and plays one fixed action: Nash and coarse correlated.

    With `may_stay`, a last option per player follows the policy. A product policy needs none,
    because its best commitment never loses.
    """

    def __init__(self, shape: tuple[int, ...], may_stay: bool) -> None:
        counts = np.array(shape)
        stay_offset = counts if may_stay else None
        super().__init__(shape, np.arange(len(shape)), counts + may_stay, stay_offset)
        self._may_stay = may_stay

    def moves(self, cells: Ints) -> Moves:
        parts = [
            _to_every_action(cells, self.shape, player, np.full(len(cells), start))
            for player, start in enumerate(self.slot_start)
        ]
        parts += [
            Moves(np.full(len(cells), stay), np.arange(len(cells)), cells, np.ones(len(cells)))
            for stay in self.stay[self.stay >= 0]
        ]
        return join_moves(parts)

    def describe(self, option: int, actions: ActionSets) -> str:
        player = self.option_player[option]
        if option == self.stay[player]:
            return "follow the policy"
        return f"play {actions[player][option - self.slot_start[player]]}"

    def gains(self, payoffs: Floats, joint: Floats) -> Floats:
        gains = np.zeros(len(self.option_slot))
        for player, start in enumerate(self.slot_start):
            committed = by_own_action(payoffs[player], player) @ joint.sum(axis=player).ravel()
            gains[start : start + len(committed)] = committed - np.vdot(payoffs[player], joint)
        return gains

    def cell_gains(self, payoffs: Floats, weights: Floats) -> Floats:
        total = np.zeros(self.shape)
        for player, start in enumerate(self.slot_start):
            own = weights[start : start + self.shape[player]]
            committed = np.tensordot(own, payoffs[player], axes=(0, player))
            total += np.expand_dims(committed, player) - own.sum() * payoffs[player]
        return total

    def arrival_count(self, support: int) -> int:
        return min(super().arrival_count(support), 2 * len(self.shape) * math.prod(self.shape))

    def arrivals(self, joint: Floats) -> Flows:
        # A commitment sees only the others' marginal, which is far smaller than all the moves.
        parts = []
        for player, start in enumerate(self.slot_start):
            others = np.broadcast_to(joint.sum(axis=player, keepdims=True), self.shape).ravel()
            cells = np.flatnonzero(others)
            parts.append(
                Flows(start + own_actions(cells, self.shape, player), cells, others[cells])
            )
        if self._may_stay:
            departures = self.departures(joint)
            parts.append(departures._replace(owner=self.stay[departures.owner]))
        return Flows(*(np.concatenate(column) for column in zip(*parts, strict=True)))


class Swaps(Deviations):
    """A player replaces each recommended action by one of their choice: correlated."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        swap_count = sum(count * count for count in shape)
        if swap_count > MAX_TABLE_ENTRIES:
            raise InputError(
                f"a correlated equilibrium of this game has {swap_count:,} swaps of one action for "
                f'another, and the limit is {MAX_TABLE_ENTRIES:,}; use "cce"'
            )
        counts = np.array(shape)
        slot_player = np.repeat(np.arange(len(shape)), counts)
        self._first_slot: Ints = np.cumsum(counts) - counts
        recommended = np.arange(counts.sum()) - self._first_slot[slot_player]
        super().__init__(shape, slot_player, counts[slot_player], recommended)

    def slots_at(self, cells: Ints) -> Ints:
        return np.stack(np.unravel_index(cells, self.shape)) + self._first_slot[:, None]

    def moves(self, cells: Ints) -> Moves:
        return join_moves(
            [
                _to_every_action(cells, self.shape, player, self.slot_start[slots])
                for player, slots in enumerate(self.slots_at(cells))
            ]
        )

    def describe(self, option: int, actions: ActionSets) -> str:
        slot, player = self.option_slot[option], self.option_player[option]
        told = actions[player][slot - self._first_slot[player]]
        return f"when told {told}, play {actions[player][option - self.slot_start[slot]]}"

    def gains(self, payoffs: Floats, joint: Floats) -> Floats:
        parts = []
        for player, table in enumerate(payoffs):
            values = by_own_action(joint, player) @ by_own_action(table, player).T
            parts.append((values - np.diag(values)[:, None]).ravel())
        return np.concatenate(parts)

    def cell_gains(self, payoffs: Floats, weights: Floats) -> Floats:
        total = np.zeros(self.shape)
        for player, count in enumerate(self.shape):
            start = self.slot_start[self._first_slot[player]]
            swaps = weights[start : start + count * count].reshape(count, count)
            generator = swaps - np.diag(swaps.sum(axis=1))
            total += np.moveaxis(np.tensordot(generator, payoffs[player], (1, player)), 0, player)
        return total


def _to_every_action(cells: Ints, shape: tuple[int, ...], player: int, first_option: Ints) -> Moves:
    """Moves from each cell to each of the player's actions, numbered from its `first_option`."""
    actions = np.arange(shape[player])
    targets = switched(cells[:, None], shape, player, actions).ravel()
    sources = np.repeat(np.arange(len(cells)), len(actions))
    return Moves((first_option[:, None] + actions).ravel(), sources, targets, np.ones(len(targets)))
