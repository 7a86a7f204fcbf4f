"""From samples to a bound on the gap."""
