"""What to sample next."""
