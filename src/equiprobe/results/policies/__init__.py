"""Policies as JSON. A new kind of policy is a new file, and a row of `KINDS`."""

from typing import Any

from equiprobe.games import ActionSets, Policy
from equiprobe.results.fields import (
    list_of,
    plain_actions,
    read_actions,
    read_field,
    read_text,
    refuse,
)
from equiprobe.results.policies import markov, mixture, symmetric, tables
from equiprobe.results.policies.record import PolicyKind

KINDS = (
    symmetric.SYMMETRIC,  # before PRODUCT, of which it is a special case
    tables.PRODUCT,
    tables.JOINT,
    markov.MARKOV,
    mixture.MIXTURE,
)


def kind_of(policy: Policy) -> PolicyKind:
    """The kind that saves this policy."""
    return next(kind for kind in KINDS if isinstance(policy, kind.policy_type))


def plain_policy(policy: Policy) -> dict[str, Any]:
    """A policy in JSON's types."""
    kind, actions = kind_of(policy), [plain_actions(own) for own in policy.actions]
    return {"kind": kind.name, "actions": actions, **kind.write(policy)}


def read_policy(record: Any) -> Policy:
    """The policy that `plain_policy` wrote."""
    name = read_field(record, "kind", read_text)
    actions = ActionSets(read_field(record, "actions", list_of(read_actions)))
    kinds = {kind.name: kind for kind in KINDS}
    if name not in kinds:
        refuse(name, "the kind " + " or ".join(f'"{known}"' for known in kinds))
    return kinds[name].read(record, actions)
