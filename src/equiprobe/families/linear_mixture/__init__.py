"""Markov games that are linear in a few unknown numbers."""
