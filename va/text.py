"""Showing text that others wrote."""


def printable(value: object) -> str:
    """`value` with control characters spelled out, so that it cannot drive the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(value))
