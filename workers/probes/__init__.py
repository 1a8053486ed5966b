"""One file per method: a spec and tensors in, a frozen probe out."""
