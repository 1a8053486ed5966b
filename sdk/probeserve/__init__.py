"""Probes on a transformer's activations."""
