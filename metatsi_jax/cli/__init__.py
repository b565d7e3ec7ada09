"""The `metatsi` command."""
