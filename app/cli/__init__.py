"""The `neatwork` command."""
