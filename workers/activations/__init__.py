"""Text to activations: load, tokenize, batch, stop early, cache."""
