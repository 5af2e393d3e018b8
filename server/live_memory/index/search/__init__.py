"""Ranks the chunks for a question, and draws the map."""
