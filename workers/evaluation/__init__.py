"""Predictions and labels to figures, for training jobs and scoring jobs alike."""
