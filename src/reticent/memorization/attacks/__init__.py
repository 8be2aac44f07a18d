"""Attacks that make a model write values out, and the judging of what they got."""
