"""Learners for a finite class of models."""
