"""One folder for each family of games: its game, certificate, model, design and codec."""
