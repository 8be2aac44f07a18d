"""Finding a known value in a text, in any spelling that gives it away."""
