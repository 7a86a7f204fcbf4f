"""Games whose mean rewards are multilinear in features."""
