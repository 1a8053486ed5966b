"""The forward pass, the fits, scoring, and the processes that run them."""
