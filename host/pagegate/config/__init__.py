"""config.toml: its schema, loading and editing."""
