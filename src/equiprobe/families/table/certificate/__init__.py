"""The code that must be right."""
