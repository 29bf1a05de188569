"""Agents that another agent starts, each in a terminal session and a git worktree of its own."""
