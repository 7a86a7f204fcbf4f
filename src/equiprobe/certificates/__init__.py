"""From samples to a bound on the gap. Every use of delta lives here.

The proofs are in docs/certificates.md.
"""

from equiprobe.certificates.allowance import Allowance
from equiprobe.certificates.cells import CellBounds, cell_bounds
from equiprobe.certificates.checks import RewardReader, check_declarations, declared_assumptions
from equiprobe.certificates.claims import Claim
from equiprobe.certificates.forms import Forms
from equiprobe.certificates.ledger import Account, Bet, Ledger, Standing
from equiprobe.certificates.stakes import Stakes
from equiprobe.certificates.tally import Tally

__all__ = [
    "Account",
    "Allowance",
    "Bet",
    "CellBounds",
    "Claim",
    "Forms",
    "Ledger",
    "RewardReader",
    "Stakes",
    "Standing",
    "Tally",
    "cell_bounds",
    "check_declarations",
    "declared_assumptions",
]
