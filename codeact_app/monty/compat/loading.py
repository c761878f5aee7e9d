"""Puts files of the library into a session, each in a namespace of its own."""

import re

from codeact_app.monty.compat.library import NAMESPACE

HOST_FUNCTION = f"{NAMESPACE}host"
# The same dump may be loaded twice, as after a script that timed out, and must not give the same ids again.
BETWEEN_SCRIPTS = f"""
try:
    locals()[{NAMESPACE!r}].uuid._random.seed()
except:
    pass
{NAMESPACE}before = locals()
"""

# Runs in a namespace of its own too, because a session's earlier scripts may have rebound any built-in.
_LOADER = """
class Namespace: pass
if library is None:
    library, bridge = Namespace(), Namespace()
    library.bridge, library.loaded, library.BaseException = bridge, {}, BaseException
    bridge.host, bridge.replaces_montys = host, lambda function: function
    bridge.hosted = lambda name: lambda *arguments, **keywords: host(name, *arguments, **keywords)
for key, source in files:
    if library.loaded.get(key) != hash(source):
        names, module = {"_py_": library}, Namespace()
        setattr(library, key, module)
        exec(source, names)
        for name in names:
            setattr(module, name, names[name])
        library.loaded[key] = hash(source)
"""


def _host() -> None:
    """Monty calls a function of the host back by its name."""


_host.__name__ = HOST_FUNCTION


def feed_for(files: list[tuple[str, str]]) -> tuple[str, dict[str, object]]:
    """Code to run before a script, and its inputs."""
    scope = f"{NAMESPACE}scope"
    lines = [
        f"{scope}['library'] = locals().get({NAMESPACE!r})",
        f"exec({_LOADER!r}, {scope})",
        f"{NAMESPACE}, {scope} = {scope}['library'], None",
    ]
    return "\n".join(lines), {scope: {"files": files, "host": _host}}


def as_raised(error_text: str) -> str:
    """An error's text, with the script's own exception in place of its carrier (see `sandbox/errors.py`)."""
    return re.sub(r"(?s)\A[\w.]+: (.*)\0\d+\Z", r"\1", error_text)
