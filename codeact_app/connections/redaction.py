"""Makes a reply safe to store and show: it keeps out a key that is echoed, even in pieces."""

from codeact_app.models.fields import storable
from codeact_app.tools.scrubbing import LONG_ENOUGH, MASK


class Redactor:
    def __init__(self, secret: str) -> None:
        # Local servers take placeholder keys such as "ollama"; masking those would garble answers.
        self._secret = secret if len(secret) >= LONG_ENOUGH else ""
        self.held = ""

    def whole(self, text: str) -> str:
        if not text.isascii():
            # A server may send the two halves of an emoji in different events.
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        text = storable(text)
        return text.replace(self._secret, MASK) if self._secret else text

    def piece(self, text: str) -> str:
        """What is safe to show now. An ending that may be the start of the secret waits in `held`."""
        if not self._secret:
            return storable(text)
        text = self.whole(self.held + text)
        start = text.find(self._secret[0], max(len(text) - len(self._secret), 0))
        while start >= 0 and not self._secret.startswith(text[start:]):
            start = text.find(self._secret[0], start + 1)
        shown, self.held = (text, "") if start < 0 else (text[:start], text[start:])
        return shown
