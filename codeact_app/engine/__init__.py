"""Drives runs: segments, dispatch, the event log and recovery."""
