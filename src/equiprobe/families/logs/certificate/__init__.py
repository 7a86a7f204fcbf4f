"""Bounds from a log, for all policies at once and any order of rows. See docs/proofs/logs.md."""

from equiprobe.families.logs.certificate.arms import Arms
from equiprobe.families.logs.certificate.gains import PolicyBounds
from equiprobe.families.logs.certificate.payoffs import LOWER, UPPER, PayoffSet

__all__ = ["LOWER", "UPPER", "Arms", "PayoffSet", "PolicyBounds"]
