"""The optimisers that the methods share."""
