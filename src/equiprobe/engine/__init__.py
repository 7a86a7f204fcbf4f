"""What to sample next. Ask and tell only: no I/O, and no calls to a simulator."""
