"""Activations and labels to a frozen form. Scoring needs none of it."""
