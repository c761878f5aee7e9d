from django.conf import settings


def printable_link(path: str) -> str:
    """A whole address, for commands: they have no request to tell them where the site is."""
    return f"{settings.CODEACT_PUBLIC_URL or 'http://127.0.0.1:8000'}{path}"
