"""The `pagegate` command. Subcommands are imported lazily, so that the common ones start fast."""
