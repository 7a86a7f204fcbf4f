"""From a known game to an equilibrium."""
