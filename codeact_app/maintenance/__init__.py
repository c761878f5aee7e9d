"""Backups, retention and key rotation."""
