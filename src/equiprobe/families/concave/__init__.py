"""Games whose mean rewards are concave in each player's own action."""
