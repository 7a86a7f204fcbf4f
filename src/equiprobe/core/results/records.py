"""The JSON object in a saved file: its format, its version and its layout."""

import json
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from equiprobe.core.errors import InputError
from equiprobe.core.policies import Policy
from equiprobe.core.results.fields import plain
from equiprobe.core.results.policies import KINDS, kind_of, plain_policy

if TYPE_CHECKING:
    from equiprobe.core.results import Result, Solution

RESULT_FORMAT = "equiprobe result"
SOLUTION_FORMAT = "equiprobe solution"
POLICY_FORMAT = "equiprobe policy"
FORMAT_VERSION = max(kind.format_version for kind in KINDS)


def to_json(item: "Result | Solution | Policy") -> str:
    """One JSON object, in ASCII, with a field on each line."""
    if isinstance(item, Policy):
        name, policy, own = POLICY_FORMAT, item, {}
    else:
        name, policy = item._format, item.policy
        own = {field.name: plain(getattr(item, field.name)) for field in fields(item)}
    # The lowest version that will do, so that earlier releases read all that they can.
    header = {"format": name, "format_version": kind_of(policy).format_version}
    return record_text(header | own | {"policy": plain_policy(policy)})


def record_text(record: dict[str, Any]) -> str:
    """Plain fields as a JSON object, one on each line."""
    lines = (f'  "{name}": {json.dumps(value, allow_nan=False)}' for name, value in record.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def check_version(version: int, newest: int, file: object = "it") -> None:
    """Refuse a file from a later release."""
    if version > newest:
        raise InputError(
            f"{file} has format version {version}, and this release reads up to version "
            f"{newest}; upgrade equiprobe"
        )
