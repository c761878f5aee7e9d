"""Keeps a key out of a reply that echoes it, even one cut into pieces by streaming."""

from codeact_app.tools.scrubbing import LONG_ENOUGH, MASK


class Redactor:
    def __init__(self, secret: str) -> None:
        # Local servers take placeholder keys such as "ollama"; masking those would garble answers.
        self._secret = secret if len(secret) >= LONG_ENOUGH else ""
        self.held = ""

    def whole(self, text: str) -> str:
        return text.replace(self._secret, MASK) if self._secret else text

    def piece(self, text: str) -> str:
        """What is safe to show now. An ending that may be the start of the secret waits in `held`."""
        if not self._secret:
            return text
        text = self.whole(self.held + text)
        start = text.find(self._secret[0], max(len(text) - len(self._secret), 0))
        while start >= 0 and not self._secret.startswith(text[start:]):
            start = text.find(self._secret[0], start + 1)
        shown, self.held = (text, "") if start < 0 else (text[:start], text[start:])
        return shown
