"""Games of many players, with nothing allocated per profile."""
