"""Reading the residual stream of any transformers model."""
