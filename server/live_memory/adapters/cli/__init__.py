"""The command line: one file for each command, with its `add_arguments` and its `run`."""
