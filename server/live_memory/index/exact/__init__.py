"""Exact look-ups: the definitions and uses of a name, and lines that match a pattern."""
