"""Finding or starting a service, and calling it."""
