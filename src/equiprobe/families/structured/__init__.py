"""One method for linear and concave games: model, search, then audit a few arms."""
