"""Keeping a machine's slots running."""
