"""The arguments that the measures of complexity share, and their time limit."""

import math
import time
from collections.abc import Iterable
from typing import Any, TypeVar

from equiprobe.core.concepts import Concept
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_number
from equiprobe.theory.classes.game import FiniteClass, SampledClass

DEFAULT_SECONDS = 10.0

Models = FiniteClass | SampledClass
ConceptLike = str | Concept | None
Item = TypeVar("Item")


class Deadline:
    """The moment at which a search returns the bounds that it has. By default, never."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        """The seconds that remain."""
        return max(self._end - time.monotonic(), 0.0)

    @property
    def passed(self) -> bool:
        """Whether the time is up."""
        return self.left == 0

    def share(self, fraction: float) -> "Deadline":
        """The deadline of a step that may use this fraction of what remains."""
        return Deadline(self.left * fraction)


NEVER = Deadline()


def as_positive(value: Any, what: str) -> float:
    """A finite number above 0."""
    number = as_number(value, what)
    if number <= 0:
        raise InputError(f"{what} must be positive, not {number:g}")
    return number


def as_list(items: Iterable[Item], what: str) -> list[Item]:
    """The items of a list, or of anything else that can be gone through."""
    if not isinstance(items, Iterable):
        raise InputError(f"{what} must be a list, not {items!r}")
    return list(items)


def as_deadline(time_limit: float | None) -> Deadline:
    """The end of a limit in seconds that starts now; None is no limit."""
    return Deadline() if time_limit is None else Deadline(as_positive(time_limit, "time_limit"))
