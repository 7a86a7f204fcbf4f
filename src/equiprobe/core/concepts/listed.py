"""Deviations that the user lists one by one (Assumption 5.1 of the paper)."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from equiprobe.arrays import Floats, Ints, expand_ranges
from equiprobe.core.actions import ActionSets, Profile
from equiprobe.core.concepts.deviations import Deviations, Moves, join_moves, own_actions, switched
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_distribution, as_floats

Rule = Mapping[Any, Any] | Callable[[Profile], Profile | Mapping[Profile, float]] | Iterable[Any]
Rules = Mapping[str, Rule] | Iterable[Rule]
# From some cells to: the position of each move's source among them, its target and its chance.
Mover = Callable[[Ints], tuple[Ints, Ints, Floats]]

MAX_FUNCTION_PROFILES = 1_000_000


class ListedDeviations(Deviations):
    """One slot per player: the listed rules, then the option of following the policy."""

    def __init__(self, rules: list[dict[str, Rule]], actions: ActionSets) -> None:
        if len(rules) != len(actions):
            raise InputError(
                f"the concept lists deviations for {len(rules)} players, "
                f"but the game has {len(actions)}"
            )
        counts = np.array([len(own) for own in rules])
        super().__init__(actions.shape, np.arange(len(rules)), counts + 1, counts)
        self.unilateral = not any(callable(rule) for own in rules for rule in own.values())
        self._names = [name for own in rules for name in (*own, "follow the policy")]
        self._movers: list[Mover] = []
        for player, own in enumerate(rules):
            for name, rule in own.items():
                try:
                    self._movers.append(_mover(rule, player, actions))
                except InputError as error:
                    raise InputError(f"player {player}'s deviation {name!r}: {error}") from None
            self._movers.append(lambda cells: (np.arange(len(cells)), cells, np.ones(len(cells))))

    def moves(self, cells: Ints) -> Moves:
        moved = (mover(cells) for mover in self._movers)
        return join_moves(
            [Moves(np.full(len(part[0]), option), *part) for option, part in enumerate(moved)]
        )

    def describe(self, option: int, actions: ActionSets) -> str:
        return self._names[option]


def named_rules(rules: Rules) -> dict[str, Rule]:
    """One player's rules by name; those in a plain list are numbered."""
    if isinstance(rules, Mapping):
        return {str(name): rule for name, rule in rules.items()}
    if isinstance(rules, str) or not isinstance(rules, Iterable):
        raise InputError(f"each player needs a list or a dict of deviations, not {rules!r}")
    return {f"deviation {number}": rule for number, rule in enumerate(rules)}


def _mover(rule: Rule, player: int, actions: ActionSets) -> Mover:
    if callable(rule):
        return _profile_mover(rule, actions)
    matrix = _own_action_matrix(rule, player, actions)

    def move(cells: Ints) -> tuple[Ints, Ints, Floats]:
        rows = matrix[own_actions(cells, actions.shape, player)]
        sources, played = np.nonzero(rows)
        targets = switched(cells[sources], actions.shape, player, played)
        return sources, targets, rows[sources, played]

    return move


def _own_action_matrix(rule: Any, player: int, actions: ActionSets) -> Floats:
    """(A, A): the chance of each action, given the recommended one."""
    count = actions.shape[player]
    if isinstance(rule, Mapping):
        matrix = np.eye(count)
        for told, played in rule.items():
            matrix[actions.index(player, told)] = np.arange(count) == actions.index(player, played)
        return matrix
    matrix = as_floats(rule, "a rule that is neither a dict nor a function")
    if matrix.shape != (count, count):
        raise InputError(
            f"expected a dict {{told: played}}, a function of the profile or a {count} x {count} "
            f"matrix of probabilities, not an array of shape {matrix.shape}"
        )
    return np.array([as_distribution(row, f"row {index}") for index, row in enumerate(matrix)])


def _profile_mover(rule: Callable[[Profile], Any], actions: ActionSets) -> Mover:
    """Tabulate the function once, so that it is checked at every profile before any sampling."""
    if actions.cell_count > MAX_FUNCTION_PROFILES:
        raise InputError(
            f"a function is tabulated over all {actions.cell_count:,} profiles, and the limit is "
            f"{MAX_FUNCTION_PROFILES:,}; use a dict or a matrix"
        )
    sources: list[int] = []
    reached: list[tuple[int, ...]] = []
    chances: list[float] = []
    for cell, profile in enumerate(itertools.product(*actions)):
        outcome = rule(profile)
        if isinstance(outcome, Mapping):
            reached += map(actions.locate, outcome)
            chances += as_distribution(list(outcome.values()), f"the chances at {profile}").tolist()
        else:
            reached.append(actions.locate(outcome))
            chances.append(1.0)
        sources += [cell] * (len(reached) - len(sources))
    targets = np.ravel_multi_index(tuple(np.transpose(reached)), actions.shape)
    starts = np.searchsorted(sources, np.arange(actions.cell_count + 1))
    chance_array = np.array(chances)

    def move(cells: Ints) -> tuple[Ints, Ints, Floats]:
        positions, rows = expand_ranges(starts[cells], starts[cells + 1])
        return positions, targets[rows], chance_array[rows]

    return move
