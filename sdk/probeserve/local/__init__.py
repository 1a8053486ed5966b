"""An exported probe, beside a caller's own model."""
