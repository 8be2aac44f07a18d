"""Text as words, and what each language says about them."""
