"""Tags: labelled passages of a text. What is here needs no model."""
