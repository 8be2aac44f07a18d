"""`fix`: from a leaking adapter to one that passes."""
