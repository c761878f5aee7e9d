"""Methods and attributes that Monty's built-in types lack."""
