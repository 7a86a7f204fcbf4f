"""The one loop that explores, audits, restarts, forecasts and stops; and ask and tell."""
