"""One file for each kind of known game, saying how it is solved and how a gap is computed."""
