"""One router for each resource, with its schemas."""
