"""Running a script in a Monty worker."""
