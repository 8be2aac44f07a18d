"""Back ends. Only `protocol`, `options` and `source` may be imported without loading torch."""
