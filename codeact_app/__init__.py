"""Supervised agent runs: everything that works without a browser."""
