"""One module for each CLI. Its `render` must beat whatever the user has set for that agent."""
