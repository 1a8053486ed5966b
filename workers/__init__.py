"""Everything that needs torch: the forward pass, the fits, and the tasks that run them."""
