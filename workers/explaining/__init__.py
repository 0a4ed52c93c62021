"""Explanations of a delivered model. They steer nothing, and their work is bounded by amounts."""

CURVES = "curves.json"
"""A file beside a model, in which its delivery leaves the `calibration` and the `thresholds`."""
