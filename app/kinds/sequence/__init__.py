"""Sequences of one length."""
