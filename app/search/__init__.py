"""A job's settings, and the pure planner that decides what it trains next."""
