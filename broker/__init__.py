"""Celery and Redis, as the API and the workers both reach them."""
