"""What runs on a bare `python3`: the launcher and all that hooks import. Python 3.9, no packages."""
