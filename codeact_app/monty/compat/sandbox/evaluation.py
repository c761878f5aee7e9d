"""Text for `eval` and `exec` is not rewritten, so what would then go silently wrong is refused."""

import re
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import host

_WORTH_ASKING = r"\$|for\b|zip|enumerate|reversed|fromisoformat|__(bool|len)__"


def checked(text: Any) -> Any:
    if isinstance(text, str) and re.search(_WORTH_ASKING, text) and (fault := host("needs_rewriting", text)):
        raise NotImplementedError(fault)
    return text
