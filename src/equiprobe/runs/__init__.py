"""The loop that calls the simulator."""
