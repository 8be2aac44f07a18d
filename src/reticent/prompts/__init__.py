"""How a record becomes the text that a model sees."""
