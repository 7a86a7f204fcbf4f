"""Names from other programs, which may be empty or repeated."""

from collections import Counter
from collections.abc import Iterable


def distinct(labels: Iterable[str], prefix: str = "") -> list[str]:
    """An empty label becomes `prefix` and its position from 1, and a second "x" becomes "x (2)"."""
    filled = [label or f"{prefix}{position}" for position, label in enumerate(labels, start=1)]
    taken, copies = set(filled), Counter[str]()
    names = []
    for label in filled:
        copies[label] += 1
        if copies[label] == 1:
            names.append(label)
            continue
        while f"{label} ({copies[label]})" in taken:
            copies[label] += 1
        names.append(f"{label} ({copies[label]})")
    return names
