"""The embedded default connection. It is scripted, and not a model."""
