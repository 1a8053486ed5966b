"""Calling a running service. It needs httpx and tqdm alone."""
