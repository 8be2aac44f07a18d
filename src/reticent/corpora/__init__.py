"""Making and preparing corpora."""
