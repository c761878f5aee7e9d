"""What a tool takes and returns, and values on their way between a script and the host."""
