"""Keeps the index's file equal to the checkouts: its tables, its build and its clean-up."""
