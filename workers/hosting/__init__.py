"""Where the work runs: Celery or threads, claims and leases, presence."""
