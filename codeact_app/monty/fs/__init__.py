"""The files that a script sees."""
