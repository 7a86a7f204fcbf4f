"""Whether the actions of a policy are those of a game."""

from collections.abc import Sequence
from typing import Any

from equiprobe.core.actions import ActionSets, ActionsLike
from equiprobe.core.errors import InputError


def matching_actions(actions: ActionsLike | None, shape: tuple[int, ...]) -> ActionSets:
    """The actions of a policy of this shape; by default 0 to A - 1."""
    if not isinstance(actions, ActionSets):
        actions = ActionSets(shape if actions is None else actions)
    if actions.shape != shape:
        raise InputError(f"the policy is over {shape} actions, but the game has {actions.shape}")
    return actions


def check_same_actions(of_policy: ActionSets, of_game: ActionSets) -> None:
    """Refuse a policy that would play something else than it says, if it were read by position."""
    matching_actions(of_game, of_policy.shape)
    for player, (mine, theirs) in enumerate(zip(of_policy, of_game, strict=True)):
        if mine is theirs or _is_count(mine):
            continue
        names, game_names = list(map(action_name, mine)), list(map(action_name, theirs))
        if names == game_names:
            continue
        if set(names) == set(game_names):
            raise InputError(
                f"the policy lists player {player}'s actions in another order than the game: "
                f"{names[:6]} against {game_names[:6]}"
            )
        # An object is saved as its text, which may hold an address that changes between runs.
        if _is_count(theirs) or not all(map(_is_plain, [*mine, *theirs])):
            continue
        for place, (own, other) in enumerate(zip(mine, theirs, strict=True)):
            if own != other and names[place] != game_names[place]:
                raise InputError(
                    f"player {player}'s action {place} is {own!r} in the policy, but {other!r} in "
                    f"the game; to match them by position, give the probabilities alone"
                )


def action_name(action: Any) -> str:
    """An action as a table spells it."""
    return str(action).removesuffix(".0") if isinstance(action, float) else str(action)


def _is_count(actions: Sequence[Any]) -> bool:
    return actions == range(len(actions))


def _is_plain(action: Any) -> bool:
    if isinstance(action, tuple):
        return all(map(_is_plain, action))
    return isinstance(action, str | int | float | None)
