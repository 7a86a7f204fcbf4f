"""Partial monitoring."""
