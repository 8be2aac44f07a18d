"""Summaries: writing them privately, and checking what any system's outputs repeat of their sources."""
