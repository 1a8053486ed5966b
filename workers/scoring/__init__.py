"""Stored probes on texts: for callers who wait, and for scoring jobs."""
