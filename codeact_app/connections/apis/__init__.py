"""One module for each API: how a request is spelt, and how its stream is read. Each imports its SDK."""
