"""Routines' pages."""
