"""Games small enough to keep a tally for every profile."""
