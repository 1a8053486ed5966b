"""Request and response bodies, specs, scoring batches and settings."""
