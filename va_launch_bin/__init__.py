"""The `va-launch` program: opens an agent in the user's own terminal, with or without a daemon."""
