"""The epsilon of a run whose user names none. It sets when a run stops, and enters no bound."""
