"""Markov games whose states are found by playing."""
