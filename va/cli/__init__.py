"""The `va` command line."""
