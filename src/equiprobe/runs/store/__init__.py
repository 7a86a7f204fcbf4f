"""Runs that are kept in a file, and go on from it.

The format is in docs/long-runs.md, and why delta still holds in docs/proofs/stores.md.
"""
