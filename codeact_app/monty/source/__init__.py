"""Reading a script on the host: its syntax tree, and where its names are bound."""
