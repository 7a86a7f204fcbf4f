"""Product and joint policies over a table, as JSON."""

from typing import Any

import numpy as np

from equiprobe.errors import InputError
from equiprobe.games import ActionSets, JointPolicy, ProductPolicy
from equiprobe.games.validation import MAX_TABLE_ENTRIES
from equiprobe.results.fields import list_of, plain, read_count, read_field, read_number, refuse
from equiprobe.results.policies.record import PolicyKind


def _write_product(policy: ProductPolicy) -> dict[str, Any]:
    return {"marginals": plain(policy.marginals())}


def _read_product(record: Any, actions: ActionSets) -> ProductPolicy:
    return ProductPolicy(read_field(record, "marginals", list_of(list_of(read_number))), actions)


def _write_joint(policy: JointPolicy) -> dict[str, Any]:
    table = policy.to_array()
    return {"support": np.argwhere(table).tolist(), "probabilities": table[table > 0].tolist()}


def _read_joint(record: Any, actions: ActionSets) -> JointPolicy:
    if actions.cell_count > MAX_TABLE_ENTRIES:
        raise InputError(f"{actions.cell_count:,} profiles are over the limit")
    support = read_field(record, "support", list_of(list_of(read_count, len(actions))))
    probabilities = read_field(record, "probabilities", list_of(read_number, len(support)))
    table = np.zeros(actions.shape)
    for indices, probability in zip(support, probabilities, strict=True):
        try:
            table[indices] = probability
        except IndexError:
            refuse(list(indices), f"action indices below {list(actions.shape)}")
    return JointPolicy(table, actions)


PRODUCT = PolicyKind("product", ProductPolicy, 1, _write_product, _read_product)
JOINT = PolicyKind("joint", JointPolicy, 1, _write_joint, _read_joint)
