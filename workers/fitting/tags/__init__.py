"""Fitting probes that tag."""
