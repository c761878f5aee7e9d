"""A key that was pasted into a URL would be stored, exported and logged in clear."""

import re
from typing import Any

# By its name; or, where the name could be innocent, by its length too. A {placeholder} is no secret.
_SECRET_PARAMETER = re.compile(
    r"""[?&](?: (?P<sure>[\w.-]*(?:(?:api|access|subscription)[-_]?key|token|secret|password|signature))
              | (?P<likely>key|code|sig|auth|appid)(?==[^&\#{\s]{16})
            )=(?!\{)[^&\#\s]+""",
    re.IGNORECASE | re.VERBOSE,
)


def secret_parameter(url: str) -> str | None:
    """The name of the first query parameter whose value looks like a secret."""
    found = _SECRET_PARAMETER.search(url)
    return (found["sure"] or found["likely"]) if found else None


def masked(table: dict[str, Any] | None) -> dict[str, Any] | None:
    """For an export or the audit log. Earlier versions let such URLs be saved."""
    if not table or "url" not in table:
        return table
    hidden = _SECRET_PARAMETER.sub(lambda found: found[0].partition("=")[0] + "=[secret]", table["url"])
    return table | {"url": hidden}
