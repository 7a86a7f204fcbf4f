"""Policies as JSON. A new kind of policy is a new file, and a row of `KINDS`."""

from typing import Any

from msgspec import Struct

from equiprobe.core.actions import ActionSets
from equiprobe.core.errors import InputError
from equiprobe.core.policies import Policy
from equiprobe.core.results.fields import plain_actions, read_actions, validated
from equiprobe.core.results.policies import mixture, tables
from equiprobe.core.results.policies.record import PolicyKind
from equiprobe.families.markov import codec as markov
from equiprobe.families.symmetric import codec as symmetric

KINDS = (
    symmetric.SYMMETRIC,  # before PRODUCT, of which it is a special case
    tables.PRODUCT,
    tables.JOINT,
    markov.MARKOV,
    mixture.MIXTURE,
)


class _Header(Struct):
    kind: str
    actions: list[Any]


def kind_of(policy: Policy) -> PolicyKind:
    """The kind that saves this policy."""
    return next(kind for kind in KINDS if isinstance(policy, kind.policy_type))


def plain_policy(policy: Policy) -> dict[str, Any]:
    """A policy in JSON's types."""
    kind, actions = kind_of(policy), [plain_actions(own) for own in policy.actions]
    return {"kind": kind.name, "actions": actions, **kind.write(policy)}


def read_policy(record: Any) -> Policy:
    """The policy that `plain_policy` wrote."""
    header, kinds = validated(record, _Header), {kind.name: kind for kind in KINDS}
    if header.kind not in kinds:
        raise InputError(f"kind: expected {' or '.join(kinds)}, not {header.kind!r}")
    return kinds[header.kind].read(record, ActionSets(map(read_actions, header.actions)))
