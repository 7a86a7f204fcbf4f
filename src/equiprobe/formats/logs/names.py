"""From the text in a log's action columns to actions."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from equiprobe.core.errors import InputError

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})([.,]([0-9]{0,15}[1-9]|0))?")


def as_actions(texts: Iterable[str], cells: Mapping[str, str]) -> dict[str, Any]:
    """The action that each text stands for: a number if they all are, and otherwise a name.

    The texts come in the order of the file, and `cells` says where each first stands.
    """
    names = list(texts)
    # Spellings such as 007 and 1.10 are names, and 1.10 is not 1.1.
    if all(map(_NUMBER.fullmatch, names)):
        kind = int if all(name.lstrip("-").isdigit() for name in names) else float
        return {name: kind(name.replace(",", ".")) for name in names}
    spellings: dict[str, str] = {}
    composed = {name: unicodedata.normalize("NFC", name) for name in names}
    for text, name in composed.items():
        plain = unicodedata.normalize("NFKC", name).lower()
        other = spellings.setdefault(" ".join(plain.split()), name)
        if other != name:
            raise InputError(
                f"{cells[text]}: the actions {name!r} and {other!r} differ only in letter case or "
                f"spaces; spell them alike if they are one, and more differently if they are two"
            )
    return composed
