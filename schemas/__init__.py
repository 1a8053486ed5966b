"""Request and response bodies, probe specs, task messages and settings."""
