"""A training job, from stored rows to evaluated probes."""
