"""Which rows of a project to label next, and honest figures from those labelled so far."""
