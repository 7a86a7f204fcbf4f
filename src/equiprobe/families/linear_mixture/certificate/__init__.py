"""Bounds for linear mixture Markov games. The proofs are in docs/proofs/linear-mixture.md."""
