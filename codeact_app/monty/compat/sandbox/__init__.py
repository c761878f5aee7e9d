"""Python that runs inside Monty, never on the host. `compat/library.py` says how it is found.

It has no more rights than the script that uses it: its files and calls pass the same gate.
"""
