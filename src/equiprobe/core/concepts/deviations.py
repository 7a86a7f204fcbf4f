"""A family of deviations in factored form: the abstraction that every algorithm works from."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple, cast

import numpy as np

from equiprobe.arrays import Array, Floats, Ints, sum_by
from equiprobe.core.actions import ActionSets


class Moves(NamedTuple):
    """Row i: `option[i]` sends the `source[i]`-th of some cells to `target[i]`, with a chance."""

    option: Ints
    source: Ints
    target: Ints
    chance: Floats


class Flows(NamedTuple):
    """Row i: `mass[i]` of a policy passes through `cell[i]` for the option or slot `owner[i]`."""

    owner: Ints
    cell: Ints
    mass: Floats


class Deviations(ABC):
    """Every way in which the players may deviate (the paper's deviation sets and maps U_k).

    A player's deviation picks one *option* in each of their *slots*, and its gain is the sum of
    those options' gains. A coarse deviation is one slot: which action to commit to. A swap has a
    slot per recommendation, so A^A deviations take A^2 options. At each profile, exactly one
    slot of each player applies.

    Attributes:
        shape: The number of actions of each player.
        slot_player: The player of each slot, in rising order.
        slot_start: Each slot's first option; a slot's options are consecutive.
        stay: Each slot's option of not deviating, or -1 where none is listed.
        option_slot: The slot of each option.
        option_player: The player of each option.
        unilateral: Whether each deviation reads and changes only its player's own action.
            If so, a joint policy with no gap always exists.
    """

    unilateral = True

    def __init__(
        self, shape: tuple[int, ...], slot_player: Ints, slot_size: Ints, stay_offset: Ints | None
    ) -> None:
        self.shape = shape
        self.slot_player = slot_player
        self.slot_start = np.cumsum(slot_size) - slot_size
        self.stay = (
            np.full(len(slot_size), -1) if stay_offset is None else self.slot_start + stay_offset
        )
        self.option_slot = np.repeat(np.arange(len(slot_size)), slot_size)
        self.option_player = slot_player[self.option_slot]

    @abstractmethod
    def moves(self, cells: Ints) -> Moves:
        """Where each option that applies at these cells sends them."""

    @abstractmethod
    def describe(self, option: int, actions: ActionSets) -> str:
        """An option in words."""

    def slots_at(self, cells: Ints) -> Ints:
        """(K, n): each player's slot that applies at each cell."""
        return np.repeat(np.arange(len(self.shape))[:, None], len(cells), axis=1)

    def gains(self, payoffs: Floats, joint: Floats) -> Floats:
        """Each option's gain, for payoffs (K, A1, ..., AK) and a joint policy (A1, ..., AK)."""
        cells = np.flatnonzero(joint)
        moves = self.moves(cells)
        weighted = self.move_gains(moves, cells, payoffs) * joint.ravel()[cells][moves.source]
        return sum_by(moves.option, weighted, len(self.option_slot))

    def cell_gains(self, payoffs: Floats, weights: Floats) -> Floats:
        """(A1, ..., AK): at each profile, the options' gains added up with these weights."""
        cells = np.arange(math.prod(self.shape))
        moves = self.moves(cells)
        weighted = self.move_gains(moves, cells, payoffs) * weights[moves.option]
        return sum_by(moves.source, weighted, len(cells)).reshape(self.shape)

    def move_gains(
        self, moves: Moves, cells: Ints, payoffs: Floats, before: Floats | None = None
    ) -> Floats:
        """What each of `self.moves(cells)` gains, times its chance.

        With `before`, the profile that is left pays by that table instead of `payoffs`, so a
        pair of bounds on the payoffs gives bounds on the gains.
        """
        players, sources = self.option_player[moves.option], cells[moves.source]
        reached = payoffs.reshape(len(payoffs), -1)[players, moves.target]
        left = (payoffs if before is None else before).reshape(len(payoffs), -1)[players, sources]
        return np.where(moves.target == sources, 0.0, moves.chance * (reached - left))

    def arrivals(self, joint: Floats) -> Flows:
        """Where each option puts a policy's mass. A pair of option and cell may repeat."""
        cells = np.flatnonzero(joint)
        moves = self.moves(cells)
        return Flows(moves.option, moves.target, moves.chance * joint.ravel()[cells][moves.source])

    def arrival_count(self, support: int) -> int:
        """About how many rows `arrivals` has, for a policy that plays this many profiles."""
        return support * len(self.moves(np.zeros(1, dtype=np.intp)).option)

    def departures(self, joint: Floats) -> Flows:
        """The mass that each slot moves. A gain is the arrivals' payoff less the departures'."""
        cells = np.flatnonzero(joint)
        slots = self.slots_at(cells)
        return Flows(
            slots.ravel(), np.tile(cells, len(slots)), np.tile(joint.ravel()[cells], len(slots))
        )

    def slot_gains(self, gains: Floats) -> Floats:
        """The best gain in each slot, never below 0."""
        return np.maximum(np.maximum.reduceat(gains, self.slot_start), 0.0)

    def player_gaps(self, gains: Floats) -> Floats:
        """The gain of each player's best deviation, never below 0."""
        return sum_by(self.slot_player, self.slot_gains(gains), len(self.shape))


def by_own_action(table: Array, player: int) -> Array:
    """A table (A1, ..., AK) as a matrix: the player's actions by the others' profiles."""
    return cast(Array, np.moveaxis(table, player, 0).reshape(table.shape[player], -1))


def own_actions(cells: Ints, shape: tuple[int, ...], player: int) -> Ints:
    """The player's action index in each cell."""
    actions: Ints = cells // math.prod(shape[player + 1 :]) % shape[player]
    return actions


def switched(cells: Ints, shape: tuple[int, ...], player: int, actions: Ints) -> Ints:
    """The cells reached when the player takes these actions instead; the two broadcast."""
    stride = math.prod(shape[player + 1 :])
    targets: Ints = cells + (actions - own_actions(cells, shape, player)) * stride
    return targets


def join_moves(parts: list[Moves]) -> Moves:
    """Several lists of moves as one."""
    return Moves(*(np.concatenate(column) for column in zip(*parts, strict=True)))
