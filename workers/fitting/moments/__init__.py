"""Fitting through each text's second moment in place of its tokens."""
