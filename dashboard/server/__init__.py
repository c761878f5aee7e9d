"""Daphne, run inside this process, with limits on what a peer can make it hold."""
