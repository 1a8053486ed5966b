"""Checking texts against a guard, and keeping its log and its stats."""
