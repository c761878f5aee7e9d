from typing import Any

from codeact_app.monty.compat.sandbox.bridge import host


class _Address:
    """Reads as the named tuple that Python gives, which Monty could not add `hostname` to."""

    def __init__(self, kind: str, parts: dict[str, str]) -> None:
        self._kind, self._parts = kind, parts
        for name, value in parts.items():
            setattr(self, name, value)

    def _ask(self, name: str) -> Any:
        return host("url_detail", self._parts["netloc"], name)

    @property
    def hostname(self) -> str | None:
        return self._ask("hostname")

    @property
    def port(self) -> int | None:
        return self._ask("port")

    @property
    def username(self) -> str | None:
        return self._ask("username")

    @property
    def password(self) -> str | None:
        return self._ask("password")

    def geturl(self) -> str:
        return (urlunparse if "params" in self._parts else urlunsplit)(self)

    def _replace(self, **changes: str) -> Any:
        return _Address(self._kind, self._parts | changes)

    def _asdict(self) -> dict[str, str]:
        return dict(self._parts)

    def __iter__(self) -> Any:
        return iter(self._parts.values())

    def __getitem__(self, index: Any) -> Any:
        return tuple(self)[index]

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, (tuple, _Address)) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return f"{self._kind}({', '.join(f'{name}={value!r}' for name, value in self._parts.items())})"


def urlparse(url: str, scheme: str = "", allow_fragments: bool = True) -> Any:
    names = ["scheme", "netloc", "path", "params", "query", "fragment"]
    parts = host("urllib.parse.urlparse", url, scheme, allow_fragments)
    return _Address("ParseResult", dict(zip(names, parts, strict=True)))


def urlsplit(url: str, scheme: str = "", allow_fragments: bool = True) -> Any:
    names = ["scheme", "netloc", "path", "query", "fragment"]
    parts = host("urllib.parse.urlsplit", url, scheme, allow_fragments)
    return _Address("SplitResult", dict(zip(names, parts, strict=True)))


def urlunparse(components: Any) -> str:
    return host("urllib.parse.urlunparse", list(components))


def urlunsplit(components: Any) -> str:
    return host("urllib.parse.urlunsplit", list(components))
