"""Bounds from a log, for all policies at once and any order of rows. Proofs: docs/logs.md."""

from equiprobe.families.logs.certificate.gains import PolicyBounds
from equiprobe.families.logs.certificate.payoffs import PayoffSet
from equiprobe.families.logs.certificate.sources import Sources

__all__ = ["PayoffSet", "PolicyBounds", "Sources"]
