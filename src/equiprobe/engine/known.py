"""What the verbs need to know of a kind of known game."""

from collections.abc import Callable
from typing import Any, NamedTuple

from equiprobe.arrays import Floats
from equiprobe.core.concepts import Concept
from equiprobe.core.results import Solution
from equiprobe.solvers import Objective

# The most gap that a solution may have, as a share of the payoff range.
ACCEPTED_GAP = 1e-7


class Known(NamedTuple):
    """A family's `KNOWN`: the exact verbs for its known game. Each takes the game first."""

    solve: Callable[[Any, Concept, Objective | None], Solution]
    player_gaps: Callable[[Any, Concept, Any], Floats]
    equilibria: Callable[[Any, Concept], list[Solution]] | None = None
