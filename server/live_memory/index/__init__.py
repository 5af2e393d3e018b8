"""The disposable full-text index of a checkout. No model, no network."""
