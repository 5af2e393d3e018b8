"""The providers, behind the one seam in `base`."""
