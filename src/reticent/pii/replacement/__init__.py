"""Putting something else in a value's place."""
