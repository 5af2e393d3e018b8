"""Reading a checkout, always through the guard."""
