"""Holding a streamed reply back until it has passed a guard. Nothing here does I/O."""
