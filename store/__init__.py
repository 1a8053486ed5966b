"""The database: tables, sessions, the job state machine; and the Redis keys."""
