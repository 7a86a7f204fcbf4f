"""How a run spends delta."""

from dataclasses import dataclass

# These add up to 1.
FIRST_AUDIT_SHARE = 0.80
LATER_AUDITS_SHARE = 0.15
SCOUTS_SHARE = 0.03
CELLS_SHARE = 0.02


@dataclass
class Allowance:
    """Hands out shares of delta that never add up to more than delta.

    The schedule depends on neither epsilon nor the budget. The two counts are all that a later
    run needs to know in order to go on from the same samples.
    """

    delta: float
    audits: int = 0
    scouts: int = 0

    @property
    def cells(self) -> float:
        """The share of the intervals on single payoffs, which last for the whole run."""
        return self.delta * CELLS_SHARE

    @property
    def next_audit(self) -> float:
        """The share that `spend_on_audit` would give now."""
        if self.audits == 0:
            return self.delta * FIRST_AUDIT_SHARE
        return self.delta * LATER_AUDITS_SHARE / (self.audits * (self.audits + 1))

    def spend_on_audit(self) -> float:
        """The share of an attempt that is meant to reach a verdict."""
        share = self.next_audit
        self.audits += 1
        return share

    def spend_on_scout(self) -> float:
        """The share of one round of searching, which bounds the gap in case the run is cut."""
        self.scouts += 1
        # The sum of 10 / (j (j + 1)) from j = 10 on is 1.
        return self.delta * SCOUTS_SHARE * 10 / ((self.scouts + 9) * (self.scouts + 10))
