"""One file for each family of games, saying how the verbs treat it."""
