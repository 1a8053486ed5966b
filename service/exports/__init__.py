"""Stored things in other programs' formats."""
