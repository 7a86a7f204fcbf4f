"""Partial monitoring: an unseen outcome sets the loss, and the action decides what is shown."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.core.actions import ActionSets
from equiprobe.core.errors import InputError
from equiprobe.core.validation import check_simulator
from equiprobe.theory.classes.tables import as_table

# Each round solves a convex program for every action, over all the outcomes and signals.
MAX_ACTIONS = 64
MAX_OUTCOMES = 256
MAX_SIGNALS = 1_024

FeedbackSource = Callable[[Any, np.random.Generator], Hashable]


class PartialMonitoring:
    """A game against nature, whose outcomes are independent draws from any one distribution.

    Args:
        loss: (actions, outcomes), what each action costs under each outcome. It is never seen.
        feedback: (actions, outcomes), the number or text that is seen instead.
        actions: The actions in table order. By default 0 to n - 1.

    Attributes:
        symbols: Per action, the position of each different feedback that it can show.
        signals: (actions, symbols, outcomes), 1 where the outcome shows that symbol.
    """

    def __init__(
        self,
        loss: ArrayLike,
        feedback: Iterable[Iterable[Hashable]],
        actions: Iterable[Any] | None = None,
    ) -> None:
        self.loss = as_table(loss, "loss")
        if self.loss.ndim != 2:
            raise InputError(f"loss must have shape (actions, outcomes), not {self.loss.shape}")
        count, outcomes = self.loss.shape
        if count > MAX_ACTIONS or outcomes > MAX_OUTCOMES:
            raise InputError(
                f"the game has {count:,} actions and {outcomes:,} outcomes; "
                f"the limits are {MAX_ACTIONS} and {MAX_OUTCOMES}"
            )
        self.actions = ActionSets([count if actions is None else actions])
        if self.actions.shape != (count,):
            raise InputError(f"{self.actions.cell_count} actions are listed, but loss has {count}")
        self.feedback = _as_feedback(feedback, count, outcomes)
        self.symbols = tuple(
            {symbol: place for place, symbol in enumerate(dict.fromkeys(row))}
            for row in self.feedback
        )
        shown = np.array(
            [[own[s] for s in row] for own, row in zip(self.symbols, self.feedback, strict=True)]
        )
        different = int((np.unique(shown, axis=0).max(axis=1) + 1).sum())
        if different > MAX_SIGNALS:
            raise InputError(
                f"the actions show {different:,} different signals, over the limit of "
                f"{MAX_SIGNALS:,}"
            )
        self.signals = (shown[:, None] == np.arange(shown.max() + 1)[:, None]).astype(np.float64)
        self.loss.flags.writeable = self.signals.flags.writeable = False

    def sampled(
        self, observe: FeedbackSource | None, *, version: str | None = None
    ) -> "SampledMonitoring":
        """Join the game to a simulator, for `learn`.

        Args:
            observe: `observe(action, rng)` returns an entry of the action's row of `feedback`.
                None if you run it yourself, by ask and tell.
            version: Names the simulator's revision; it is recorded in results.
        """
        check_simulator(observe, "observe", "action")
        return SampledMonitoring(self, observe, None if version is None else str(version))

    def __repr__(self) -> str:
        return f"PartialMonitoring({len(self.loss)} actions, {self.loss.shape[1]} outcomes)"


@dataclass(frozen=True, eq=False)
class SampledMonitoring:
    """A game of partial monitoring, and a simulator of its feedback."""

    game: PartialMonitoring
    observe: FeedbackSource | None
    version: str | None = None


def as_symbol(value: Any, what: str) -> Hashable:
    """One piece of feedback: a number, text or None."""
    value = value.item() if isinstance(value, np.generic) else value
    # NaN equals nothing, so it could never be recognised.
    if not isinstance(value, str | int | float | None) or value != value:
        raise InputError(f"{what} must be a number, text or None, not {value!r}")
    return value


def _as_feedback(feedback: Any, count: int, outcomes: int) -> tuple[tuple[Hashable, ...], ...]:
    def entries(values: Any, what: str, length: int, kind: str) -> Iterable[tuple[int, Any]]:
        if isinstance(values, str) or not np.iterable(values):
            raise InputError(f"{what} must be a list with an entry per {kind}, not {values!r}")
        listed = list(values)
        if len(listed) != length:
            raise InputError(f"{what} has length {len(listed)}, but loss has {length} {kind}s")
        return enumerate(listed)

    return tuple(
        tuple(
            as_symbol(value, f"feedback[{action}, {outcome}]")
            for outcome, value in entries(row, f"feedback[{action}]", outcomes, "outcome")
        )
        for action, row in entries(feedback, "feedback", count, "action")
    )
