"""Set-up and start-up. Standard library only, and fit for Python 3.9."""
