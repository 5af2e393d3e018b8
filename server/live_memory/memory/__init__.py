"""What is remembered about a checkout: the window, the ledger and their upkeep."""
