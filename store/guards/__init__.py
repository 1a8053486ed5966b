"""Guards, and the log of their decisions."""
