"""An agent's configuration made ready to use, and what its scripts can reach."""
