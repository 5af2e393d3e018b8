"""What runs on a bare Python 3.9: the launcher, and all that hooks import."""
