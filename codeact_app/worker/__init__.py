"""Drives runs: model turns, scripts, leases and recovery."""
