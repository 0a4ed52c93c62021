"""Celery workers: breeding, training and serving."""

from app import environment

# Only our own processes import this package, and they do so first.
environment.isolate()
