"""Confidence sequences and the spending of delta. It knows nothing of games."""
