"""The `rules` detector. Its words are data, in `languages/*.toml`, and every rule takes linear time."""
