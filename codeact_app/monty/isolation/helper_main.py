"""The program that a helper process runs, inside the jail. Its standard input is the host's socket."""

import importlib.util
import json
import pickle
import signal
import socket
import sys
import traceback
from typing import Any


def load_packages(origins: dict[str, str]) -> None:
    """By their files: the folder above them may also hold keys, so the jail does not let it be listed."""
    for name, origin in origins.items():
        spec = importlib.util.spec_from_file_location(name, origin)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])


def serve(channel: socket.socket) -> None:
    from codeact_app.monty.errors import ToolError
    from codeact_app.monty.isolation import helpers, messages

    helpers.inside = True

    def answer() -> tuple[str, Any]:
        try:
            with channel.makefile("rb") as stream:
                function, arguments, seconds = pickle.load(stream)
            signal.setitimer(signal.ITIMER_PROF, seconds)  # Ends this process, even inside native code.
            return "value", messages.pack_value(function(*arguments))
        except ToolError as error:
            return "refused", str(error)
        except MemoryError:
            return "out of memory", None
        except messages.ReplyTooLarge:
            return "too large", None
        except Exception:
            return "failed", traceback.format_exc()

    while messages.await_request(channel):
        kind, content = answer()
        signal.setitimer(signal.ITIMER_PROF, 0)
        messages.close_handed_files()
        with channel.makefile("wb") as stream:
            pickle.dump((kind, content), stream, protocol=5)
        if kind in ("out of memory", "failed"):  # Part of the request may be unread.
            return
        del content


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the host, which may let work finish.
    sys.path[:], packages = json.loads(sys.argv[1])
    load_packages(packages)
    serve(socket.socket(fileno=0))
