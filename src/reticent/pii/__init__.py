"""Matching, locating and replacing PII values."""
