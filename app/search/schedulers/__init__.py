"""Which trials to run next, and for how long."""
