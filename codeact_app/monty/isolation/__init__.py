"""What keeps a script's work away from the host: the jail, helper processes and the memory budget."""
