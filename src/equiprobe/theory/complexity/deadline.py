"""A time limit that several searches share."""

import math
import time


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
