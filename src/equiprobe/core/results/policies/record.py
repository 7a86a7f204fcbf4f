"""What a kind of policy must offer in order to be saved."""

from collections.abc import Callable
from typing import Any, NamedTuple

from equiprobe.core.actions import ActionSets
from equiprobe.core.policies import Policy


class PolicyKind(NamedTuple):
    """How one class of policy becomes the fields beside "kind" and "actions", and back.

    Attributes:
        name: The value of "kind".
        policy_type: The class.
        format_version: The first version of the format that has this kind.
    """

    name: str
    policy_type: type[Policy]
    format_version: int
    write: Callable[[Any], dict[str, Any]]
    read: Callable[[Any, ActionSets], Policy]
