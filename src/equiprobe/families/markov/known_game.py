"""A Markov game whose transitions and mean rewards are known."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from equiprobe.arrays import Bools, Floats, outer_rows
from equiprobe.core.actions import ActionSets, ActionsLike
from equiprobe.core.errors import InputError
from equiprobe.core.validation import (
    NEGATIVE_ROUNDING,
    PROBABILITY_TOLERANCE,
    as_distribution,
    as_floats,
    player_names,
)
from equiprobe.families.markov.episodes import StateKey, as_key


class MarkovGame:
    """A known game of K players, H steps and S states.

    Args:
        transitions: (H, S, A1, ..., AK, S), dense or as a SciPy `coo_array`. Or a SciPy sparse
            matrix (S * A1 * ... * AK, S) for every step, or a list of H such matrices.
        rewards: (K, H, S, A1, ..., AK), the mean rewards.
        initial: (S,), the chance of starting in each state.
        actions: Per player, the actions. By default 0 to A - 1.
        states: The states' keys: integers, strings or tuples of them. By default 0 to S - 1.
        legal: Per player, (H, S, A) or (S, A): which actions may be played. By default all.
        players: The players' names.

    Attributes:
        transitions: Per step, a sparse matrix (S * A1 * ... * AK, S).
        state_key: For a game listed from a simulator, turns that simulator's states into keys.
    """

    state_key: Callable[[Any], Any] | None = None

    def __init__(
        self,
        transitions: Any,
        rewards: ArrayLike,
        initial: ArrayLike,
        *,
        actions: ActionsLike | None = None,
        states: Iterable[Any] | None = None,
        legal: Iterable[ArrayLike] | None = None,
        players: Iterable[str] | None = None,
    ) -> None:
        self.rewards = _rewards(rewards)
        player_count, self.horizon, count, *shape = self.rewards.shape
        self.actions = ActionSets(shape if actions is None else actions)
        if list(self.actions.shape) != shape:
            raise InputError(
                f"the players have {self.actions.shape} actions, but rewards has {tuple(shape)}"
            )
        self.players = player_names(players, player_count)
        self.states = state_keys(states, count)
        self.initial = as_distribution(initial, "initial")
        if self.initial.shape != (count,):
            raise InputError(f"initial must have shape {(count,)}, not {self.initial.shape}")
        self.legal = self._legal(legal)
        self.transitions = self._transitions(transitions)

    def __repr__(self) -> str:
        shape = self.actions.shape_in_words
        return f"MarkovGame({shape}, {len(self.states)} states, {self.horizon} steps)"

    def legal_at(self, step: int) -> list[Bools]:
        """Per player, (S, A): the legal actions at one step."""
        return [mask[step] for mask in self.legal]

    def rewards_at(self, step: int) -> Floats:
        """(K, S, profiles): the mean rewards at one step."""
        return self.rewards[:, step].reshape(len(self.players), len(self.states), -1)

    def _legal(self, legal: Iterable[ArrayLike] | None) -> list[Bools]:
        shapes = [(self.horizon, len(self.states), count) for count in self.actions.shape]
        try:
            masks = [
                np.broadcast_to(np.array(mask, dtype=bool), shape)
                for mask, shape in zip(
                    [True] * len(shapes) if legal is None else legal, shapes, strict=True
                )
            ]
        except (TypeError, ValueError):
            raise InputError(f"legal needs one mask per player, of the shapes {shapes}") from None
        for name, mask in zip(self.players, masks, strict=True):
            for step, state in np.argwhere(~mask.any(axis=2))[:1]:
                raise InputError(
                    f"{name} has no legal action at step {step} and state {self.states[state]!r}"
                )
        return masks

    def _transitions(self, given: Any) -> list[sparse.csr_array]:
        count, full = len(self.states), (*self.rewards.shape[1:], len(self.states))
        flat = (count * self.actions.cell_count, count)
        if getattr(given, "shape", None) == full and isinstance(given, sparse.coo_array):
            stacked = sparse.csr_array(given.reshape((-1, count)))
            given = [stacked[h * flat[0] : (h + 1) * flat[0]] for h in range(self.horizon)]
        elif sparse.issparse(given):
            given = [given] * self.horizon
        wanted = f"transitions must have shape {full}, or be sparse matrices of shape {flat}"
        if (
            not isinstance(given, Sequence | np.ndarray)
            or np.isscalar(given)
            or len(given) != self.horizon
        ):
            raise InputError(f"{wanted}, one for each of the {self.horizon} steps")
        matrices = []
        for step, part in enumerate(given):
            table: Any = part if sparse.issparse(part) else as_floats(part, "transitions")
            if table.shape not in (flat, full[1:]):
                raise InputError(f"{wanted}, but step {step} has shape {table.shape}")
            matrix = sparse.csr_array(table.reshape(flat), dtype=np.float64, copy=True)
            matrices.append(self._stochastic(matrix, step))
        return matrices

    def _stochastic(self, matrix: sparse.csr_array, step: int) -> sparse.csr_array:
        """The matrix, with rounding in the sums of its rows removed."""
        sums, lengths = matrix.sum(axis=1), np.diff(matrix.indptr)
        faulty = ~(np.abs(sums - 1) <= PROBABILITY_TOLERANCE)
        faulty &= outer_rows(self.legal_at(step)).ravel()
        negative = np.repeat(np.arange(len(sums)), lengths)[~(matrix.data >= -NEGATIVE_ROUNDING)]
        for row in (*negative[:1], *np.flatnonzero(faulty)[:1]):
            state, cell = divmod(int(row), self.actions.cell_count)
            fault = "hold a negative number or NaN" if len(negative) else f"sum to {sums[row]:.8g}"
            raise InputError(
                f"the transitions at step {step}, state {self.states[state]!r} and profile "
                f"{self.actions.profile(cell)} {fault}; each row must be probabilities that sum "
                f"to 1. To end an episode, move to a state that pays 0 and leads to itself"
            )
        matrix.data /= np.repeat(np.where(sums > 0, sums, 1), lengths)
        return matrix


def state_keys(states: Iterable[Any] | None, count: int) -> tuple[StateKey, ...]:
    """One key for each of `count` states; by default 0 to count - 1."""
    keys = tuple(map(as_key, range(count) if states is None else states))
    if not len(keys) == len(set(keys)) == count:
        raise InputError(f"states must be {count} different keys, not {len(set(keys))}")
    return keys


def _rewards(rewards: ArrayLike) -> Floats:
    table = as_floats(rewards, "rewards")
    if table.ndim < 4 or len(table) != table.ndim - 3 or not table.size:
        raise InputError(f"rewards must have shape (K, H, S, A1, ..., AK), not {table.shape}")
    if not np.isfinite(table).all():
        index = np.argwhere(~np.isfinite(table))[0].tolist()
        raise InputError(f"rewards must be finite, but entry {index} is {table[tuple(index)]}")
    table.flags.writeable = False
    return table
