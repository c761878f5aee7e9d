import json
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import replaces_montys


@replaces_montys
def dump(obj: Any, fp: Any, **options: Any) -> None:
    """Monty's own cannot wait while a file in a named encoding is written."""
    fp.write(json.dumps(obj, **options))
