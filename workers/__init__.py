"""Celery workers: breeding, training and serving."""
