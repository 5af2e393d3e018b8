"""Cuts a file into chunks, and finds its definitions."""
