"""A policy with one mixture per role, as JSON."""

from typing import Any

from msgspec import Struct

from equiprobe.core.actions import ActionSets
from equiprobe.core.errors import InputError
from equiprobe.core.results.fields import Count, Number, validated
from equiprobe.core.results.policies.record import PolicyKind
from equiprobe.families.symmetric.policy import SymmetricPolicy
from equiprobe.families.symmetric.roles import Roles


class _Role(Struct):
    name: str
    players: Count
    mixture: list[Number]


def _write(policy: SymmetricPolicy) -> dict[str, Any]:
    roles = zip(policy.mixtures.items(), policy.roles.sizes.tolist(), strict=True)
    return {
        "roles": [
            {"name": name, "players": size, "mixture": mixture.tolist()}
            for (name, mixture), size in roles
        ]
    }


def _read(record: Any, actions: ActionSets) -> SymmetricPolicy:
    rows = validated(record.get("roles"), list[_Role], "roles")
    players = {role.name: role.players for role in rows}
    if len(players) != len(rows) or sum(players.values()) != len(actions) or 0 in players.values():
        raise InputError(f"the roles must have different names and {len(actions)} players in all")
    strategies, first = {}, 0
    for name, size in players.items():
        strategies[name], first = actions[first], first + size
    policy = SymmetricPolicy([role.mixture for role in rows], Roles(players, strategies))
    if policy.actions != actions:
        raise InputError("the players of a role must have the same actions")
    return policy


SYMMETRIC = PolicyKind("symmetric", SymmetricPolicy, 2, _write, _read)
