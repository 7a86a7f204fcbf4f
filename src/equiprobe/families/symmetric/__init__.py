"""Role-symmetric games, whose profiles are counts."""
