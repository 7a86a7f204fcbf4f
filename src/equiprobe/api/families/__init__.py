"""One file for each family of sampled games, saying how it is learned."""
