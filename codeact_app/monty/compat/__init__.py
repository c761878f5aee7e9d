"""What Monty lacks of ordinary Python."""
