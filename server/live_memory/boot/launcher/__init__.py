"""Starts the server from a bare `python3`. Standard library only, Python 3.9."""
