"""Product and joint policies over a table, as JSON."""

from operator import ge
from typing import Any

import numpy as np
from msgspec import Struct

from equiprobe.core.actions import ActionSets
from equiprobe.core.errors import InputError
from equiprobe.core.policies import JointPolicy, ProductPolicy
from equiprobe.core.results.fields import Count, Number, check_lengths, plain, validated
from equiprobe.core.results.policies.record import PolicyKind
from equiprobe.core.validation import MAX_TABLE_ENTRIES


class _Product(Struct):
    marginals: list[list[Number]]


class _Joint(Struct):
    support: list[tuple[Count, ...]]
    probabilities: list[Number]


def _write_product(policy: ProductPolicy) -> dict[str, Any]:
    return {"marginals": plain(policy.marginals())}


def _read_product(record: Any, actions: ActionSets) -> ProductPolicy:
    return ProductPolicy(validated(record, _Product).marginals, actions)


def _write_joint(policy: JointPolicy) -> dict[str, Any]:
    table = policy.to_array()
    return {"support": np.argwhere(table).tolist(), "probabilities": table[table > 0].tolist()}


def _read_joint(record: Any, actions: ActionSets) -> JointPolicy:
    if actions.cell_count > MAX_TABLE_ENTRIES:
        raise InputError(f"{actions.cell_count:,} profiles are over the limit")
    saved, table = validated(record, _Joint), np.zeros(actions.shape)
    check_lengths(len(saved.support), probabilities=saved.probabilities)
    for indices, probability in zip(saved.support, saved.probabilities, strict=True):
        if len(indices) != table.ndim or any(map(ge, indices, table.shape)):
            raise InputError(f"support: expected action indices below {table.shape}, not {indices}")
        table[indices] = probability
    return JointPolicy(table, actions)


PRODUCT = PolicyKind("product", ProductPolicy, 1, _write_product, _read_product)
JOINT = PolicyKind("joint", JointPolicy, 1, _write_joint, _read_joint)
