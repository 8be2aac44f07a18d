"""Estimates with intervals, and the tests behind a verdict."""
