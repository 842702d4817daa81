"""Helpers that tests and sweeps share."""
