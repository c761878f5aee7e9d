from typing import Any

from codeact_app.monty.compat.sandbox.bridge import replaces_montys
from codeact_app.monty.compat.sandbox.errors import being_handled, described
from codeact_app.monty.compat.sandbox.errors import exit as _exit
from codeact_app.monty.compat.sandbox.output import Stream

exit = _exit
stdout = stderr = replaces_montys(Stream())


def exc_info() -> Any:
    return described(being_handled())
