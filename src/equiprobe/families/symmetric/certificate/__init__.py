"""Bounds for role-symmetric games. The proof is in docs/proofs/symmetric.md.

Here each role's payoffs are scaled to [0, 1], and the gap to a share of the most that it can be.
"""
