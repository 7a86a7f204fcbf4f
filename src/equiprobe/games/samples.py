"""A call that was made, apart from the run that asked for it."""

from typing import Any, NamedTuple


class Sample(NamedTuple):
    """What a simulator was given and what it returned, as numbers, text and tuples of them.

    Attributes:
        played: A profile or a decision. None where `observed` says it all, as an episode does.
        observed: What the simulator returned; with a `calls` above 1, the mean of that.
        calls: How many calls it stands for.
    """

    played: Any
    observed: Any
    calls: int = 1
