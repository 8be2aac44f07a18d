"""Finding values that nobody has named."""
