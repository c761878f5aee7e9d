"""The configuration as a TOML file."""

import json
import os
import re
import tomllib
from typing import Any

import tomli_w

from codeact_app.configuration import SECTIONS, Entry, secrets, urls, values
from codeact_app.errors import Invalid, InvalidFields, TooLarge

MAX_BYTES = 8 * 1024 * 1024
SECRETS_KEY = "secrets_from_env"

_SECRET_KEY_NAME = re.compile(r"key|secret|passw|token(?!s)|auth|header", re.IGNORECASE)
_URL_LOGIN_OR_QUERY = re.compile(r"(?<=://)[^/\s]*(?=@)|(?<=\?)[^\s\"=]*=[^\s\"]*")


def export() -> str:
    document = {
        key: {
            row.name: urls.masked(section.dump(row)) for row in sorted(section.model.objects.all(), key=str)
        }
        for key, section in SECTIONS.items()
    }
    return tomli_w.dumps({key: tables for key, tables in document.items() if tables}, multiline_strings=True)


def parse(data: bytes) -> list[Entry]:
    """The file's entries, with their secrets read from the environment."""
    entries, faults = [], []
    for key, tables in _document(data).items():
        if key not in SECTIONS:
            faults.append(f"{key}: There is no such section. {values.suggestion(key, SECTIONS)}")
        elif not isinstance(tables, dict):
            faults.append(f"{key}: Write each entry as a table with a name, such as [{key}.example].")
        else:
            for name, table in tables.items():
                entry = Entry(SECTIONS[key], name, table)
                if not isinstance(table, dict):
                    faults.append(
                        f"{key}.{name}: It must be inside a table with a name, such as [{key}.example]."
                    )
                    continue
                try:
                    entry.secrets = _secrets(table.pop(SECRETS_KEY, {}))
                except InvalidFields as error:
                    faults += explain(entry, error)
                entries.append(entry)
    if faults:
        raise Invalid("\n".join(faults))
    return entries


def explain(entry: Entry, error: InvalidFields) -> list[str]:
    """A line for each fault, naming the key and its value."""
    lines = []
    for key, messages in error.faults.items():
        place = f"{entry.section.key}.{entry.name}" + ("" if key in ("name", "__all__") else f".{key}")
        message = " ".join(messages).strip()
        if _SECRET_KEY_NAME.search(key) and message.startswith("There is no such key"):
            message = f'There is no such key. A secret is given as {SECRETS_KEY} = {{ NAME = "VARIABLE" }}.'
        elif key.startswith(f"{SECRETS_KEY}.") and "again" in message:
            message += ' Name the variable that holds it, or "" to remove it.'
        lines.append(f"{place}{_shown(key, entry.table.get(key))}: {message}")
    return lines


def _shown(key: str, value: Any) -> str:
    """Errors end up in build logs, so what may be a misplaced secret is left out."""
    if value is None or isinstance(value, dict) or _SECRET_KEY_NAME.search(key):
        return ""
    text = _URL_LOGIN_OR_QUERY.sub("...", json.dumps(value, ensure_ascii=False, default=str)[:2000])
    return f" = {text if len(text) <= 300 else text[:300] + '...'}"


def _document(data: bytes) -> dict[str, Any]:
    from codeact_app.monty.fs.text import decode_text  # Slow to import.

    if len(data) > MAX_BYTES:
        raise TooLarge(f"The file is larger than {MAX_BYTES // 2**20} MiB.")
    try:
        return tomllib.loads(decode_text(data))
    except ValueError as error:
        raise Invalid(f"The file is not valid TOML: {error}.") from None
    except RecursionError:
        raise Invalid("The file is nested too deeply.") from None


def _secrets(variables: Any) -> dict[str, str]:
    found = {}
    for name, variable in values.mapping(SECRETS_KEY, variables).items():
        if not isinstance(variable, str) or (variable and not os.environ.get(variable, "").strip()):
            # Anything else may be the secret itself, pasted in the wrong place.
            shown = f" {variable}" if re.fullmatch(r"[A-Z_][A-Z0-9_]*", str(variable)) else " named here"
            values.refuse(secrets.fault_key(name), f"The environment variable{shown} is not set.")
        found[name] = os.environ[variable] if variable else ""
    return found
