"""A policy with one mixture per role, as JSON."""

from typing import Any

from equiprobe.errors import InputError
from equiprobe.games import ActionSets
from equiprobe.games.roles import Roles
from equiprobe.games.symmetric_policy import SymmetricPolicy
from equiprobe.results.fields import list_of, read_count, read_field, read_number, read_text
from equiprobe.results.policies.record import PolicyKind


def _write(policy: SymmetricPolicy) -> dict[str, Any]:
    roles = zip(policy.mixtures.items(), policy.roles.sizes.tolist(), strict=True)
    return {
        "roles": [
            {"name": name, "players": size, "mixture": mixture.tolist()}
            for (name, mixture), size in roles
        ]
    }


def _read(record: Any, actions: ActionSets) -> SymmetricPolicy:
    rows = read_field(record, "roles", list_of(_role))
    players = {name: size for name, size, _ in rows}
    if len(players) != len(rows) or sum(players.values()) != len(actions) or 0 in players.values():
        raise InputError(f"the roles must have different names and {len(actions)} players in all")
    strategies, first = {}, 0
    for name, size in players.items():
        strategies[name], first = actions[first], first + size
    policy = SymmetricPolicy([mixture for *_, mixture in rows], Roles(players, strategies))
    if policy.actions != actions:
        raise InputError("the players of a role must have the same actions")
    return policy


def _role(record: Any) -> tuple[str, int, tuple[float, ...]]:
    return (
        read_field(record, "name", read_text),
        read_field(record, "players", read_count),
        read_field(record, "mixture", list_of(read_number)),
    )


SYMMETRIC = PolicyKind("symmetric", SymmetricPolicy, 2, _write, _read)
