"""A stand-in `az`, for the real `AzureCliCredential` to run."""

import json
import os
import time

_SCRIPT = """#!/bin/sh
here="${0%/*}"
echo "$@" >> "$here/calls"
if read -r token < "$here/token"; then echo "$token"; exit 0; fi
echo "ERROR: Please run 'az login' to setup account." >&2
exit 1
"""


class AzureCli:
    """Starts signed in. Put `path` in the PATH of whatever should find it."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "az").write_text(_SCRIPT)
        (folder / "az").chmod(0o755)
        (folder / "calls").touch()
        self.path = f"{folder}{os.pathsep}{os.environ['PATH']}"
        self.sign_in()

    def sign_in(self, token="stand-in-entra-token", lifetime=3600):
        self.token = token
        answer = {"accessToken": token, "expires_on": int(time.time()) + lifetime, "tokenType": "Bearer"}
        (self.folder / "token").write_text(json.dumps(answer) + "\n")

    def sign_out(self):
        (self.folder / "token").write_text("")

    @property
    def calls(self):
        return (self.folder / "calls").read_text().splitlines()
