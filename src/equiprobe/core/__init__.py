"""What is played, and policies: data and validation, no algorithms."""
