"""Task quality."""
