from typing import Any

from codeact_app.monty.compat.sandbox.bridge import host


class HTMLParser:
    """The host parses all that has been fed so far, and what is new in that is told to the handlers."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._fed: list[str] = []
        self._told = 0

    def feed(self, data: str) -> None:
        self._fed.append(data)
        self._tell(False)

    def close(self) -> None:
        self._tell(True)

    def _tell(self, is_closed: bool) -> None:
        for handler, *arguments in host("parse_html", self._fed, is_closed)[self._told :]:
            self._told += 1
            getattr(self, handler)(*arguments)

    def handle_startendtag(self, tag: str, attrs: Any) -> None:
        self.handle_starttag(tag, attrs)
        self.handle_endtag(tag)

    def _ignore(self, *arguments: Any) -> None:
        return None

    handle_starttag = _ignore
    handle_endtag = _ignore
    handle_data = _ignore
    handle_comment = _ignore
    handle_decl = _ignore
