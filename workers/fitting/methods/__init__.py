"""One fit a file."""
