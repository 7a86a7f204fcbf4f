"""How a run spends delta."""

from dataclasses import dataclass, field

# These add up to 1.
FIRST_AUDIT_SHARE = 0.80
LATER_AUDITS_SHARE = 0.15
EXPLORATIONS_SHARE = 0.03
CELLS_SHARE = 0.02
# What a method with a single bound leaves for the later legs of a store.
LATER_LEGS_SHARE = 0.05


@dataclass
class DeltaSpending:
    """Hands out shares of delta that never add up to more than delta.

    The schedule depends on neither epsilon nor the budget. A later leg of a stored run goes on
    from the two counts, and from the number of legs before it. See docs/proofs/stores.md.

    Attributes:
        cells: The share of the intervals on single payoffs, which last for the whole leg.
    """

    delta: float
    audits: int = 0
    explorations: int = 0
    leg: int = 0
    cells: float = field(init=False)

    def __post_init__(self) -> None:
        self.cells = self.spend_on_exploration() if self.leg else self.delta * CELLS_SHARE

    @property
    def whole_leg(self) -> float:
        """The share of a method with one bound for all times, in a game that has no audits."""
        if self.leg == 0:
            return self.delta * (1 - LATER_LEGS_SHARE)
        return self.delta * LATER_LEGS_SHARE / (self.leg * (self.leg + 1))

    @property
    def next_audit(self) -> float:
        """The share that `spend_on_audit` would give now."""
        if self.audits == 0:
            return self.delta * FIRST_AUDIT_SHARE
        return self.delta * LATER_AUDITS_SHARE / (self.audits * (self.audits + 1))

    @property
    def next_exploration(self) -> float:
        """The share that `spend_on_exploration` would give now."""
        # The sum of 10 / (j (j + 1)) from j = 10 on is 1.
        j = self.explorations + 10
        return self.delta * EXPLORATIONS_SHARE * 10 / (j * (j + 1))

    def skip_to(self, audits: int, explorations: int) -> None:
        """Pass over the shares up to these counts, which other legs have spent."""
        self.audits, self.explorations = (
            max(self.audits, audits),
            max(self.explorations, explorations),
        )

    def spend_on_audit(self) -> float:
        """The share of an attempt that is meant to reach a verdict."""
        share = self.next_audit
        self.audits += 1
        return share

    def spend_on_exploration(self) -> float:
        """The share of one exploration round, which bounds the gap in case the run is cut."""
        share = self.next_exploration
        self.explorations += 1
        return share
