"""What can be known by reading a script: its certain faults, and its effects."""
