"""The database: tables, sessions, and the life of a job."""
