"""Frozen probes: their forms, their heads and their file."""
