"""Routines: making one from a script, its parameters and schedule, and letting its runs start."""
