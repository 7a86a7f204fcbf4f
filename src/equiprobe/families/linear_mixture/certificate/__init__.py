"""Bounds for linear mixture Markov games. The proofs are in docs/linear-mixture-games.md."""
