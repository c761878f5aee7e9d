"""Each state change, once. Pages, the API, the admin and workers all come through here."""
