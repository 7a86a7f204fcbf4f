"""Bounds from a log, for all policies at once and any order of rows. Proofs: docs/logs.md."""

from equiprobe.certificates.logs.gains import PolicyBounds
from equiprobe.certificates.logs.payoffs import PayoffSet
from equiprobe.certificates.logs.sources import Sources

__all__ = ["PayoffSet", "PolicyBounds", "Sources"]
