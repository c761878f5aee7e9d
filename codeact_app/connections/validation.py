"""What makes a connection usable. Forms, `codeact apply` and the start of a run all ask here."""

import re
from ipaddress import ip_address
from urllib.parse import urlsplit

import pydantic
from django.conf import settings
from django.core.exceptions import ValidationError

from codeact_app.connections.kinds import API_KEY, KINDS, credential_of
from codeact_app.connections.options import Options
from codeact_app.errors import SetupError
from codeact_app.models import Connection
from codeact_app.storage import vault

Credential = Connection.Credential

_SECRETS: dict[str | None, str] = {API_KEY: "api_key", Credential.SERVICE_PRINCIPAL: "client_secret"}


def secret_name(connection: Connection) -> str | None:
    """The key in `sealed_secrets` that this connection uses, if it uses one."""
    return _SECRETS.get(credential_of(connection)) if connection.kind in KINDS else None


def fill_defaults(connection: Connection) -> None:
    if connection.kind in KINDS:
        connection.endpoint = connection.endpoint or KINDS[connection.kind].default_endpoint
        connection.credential = credential_of(connection) or ""


def secret_of(connection: Connection) -> str:
    name = secret_name(connection)
    return vault.unseal(connection.sealed_secrets).get(name, "").strip() if name else ""


def validate(connection: Connection) -> None:
    """Raises `ValidationError`, by field. A secret may be absent: exported configuration has none."""
    if connection.kind not in KINDS:
        raise ValidationError({"kind": f"Choose one of {', '.join(KINDS)}."})
    if connection.scripted:
        return
    problems = {
        "endpoint": _endpoint_problem(connection),
        "model": None if connection.model.strip() else "Enter the name of the model or its deployment.",
        "options": _options_problem(connection.options, KINDS[connection.kind].unsupported_options),
        **_credential_problems(connection),
    }
    if found := {field: problem for field, problem in problems.items() if problem}:
        raise ValidationError(found)


def require_secret(connection: Connection) -> str:
    if secret := secret_of(connection):
        return secret
    raise SetupError(
        f'The connection "{connection.name}" has no client secret. An admin can enter it under Connections.'
    )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _endpoint_problem(connection: Connection) -> str | None:
    kind = KINDS[connection.kind]
    malformed = f"Enter a URL such as {kind.example_endpoint}."
    try:
        url = urlsplit(connection.endpoint)
        host, _ = url.hostname, url.port
    except ValueError:
        return malformed
    if url.scheme not in ("http", "https") or not host or re.search(r"[\s\\\x00-\x1f]", connection.endpoint):
        return malformed
    if "api-version=" in url.query or "/openai/deployments/" in url.path:
        return (
            "This is a classic Azure OpenAI address. Choose the kind Azure OpenAI, enter only "
            f"{url.scheme}://{host} here, and give the deployment's name as the model."
        )
    if "@" in url.netloc or re.search("[?#]", connection.endpoint):
        return "Leave out the user name, password, query and fragment. A key goes in its own field."
    allowed = [name.lower() for name in settings.CODEACT_PLAIN_HTTP_HOSTS]
    if url.scheme == "http" and not is_loopback(host) and host not in allowed:
        return (
            f"Plain http would send prompts and keys to {host} unencrypted. "
            "Use https, or list the host in CODEACT_PLAIN_HTTP_HOSTS."
        )
    if ending := re.search(f"({kind.added_path})/*$", url.path):
        return f"Leave {ending[1]} off the end: it is added to each request."
    return None


def _options_problem(options: object, unsupported: tuple[str, ...]) -> str | None:
    if not isinstance(options, dict):
        return 'Enter names and values, such as {"temperature": 0.2}.'
    if refused := [name for name in unsupported if options.get(name) is not None]:
        return f"{refused[0]} is not an option of this kind of connection."
    try:
        Options.model_validate(options)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        name = first["loc"][0]
        if first["type"] == "extra_forbidden":
            return f"{name} is not an option. Use {', '.join(Options.model_fields)}."
        return f"{name} = {options[name]!r}: {first['msg'].removeprefix('Value error, ')}."
    return None


def _credential_problems(connection: Connection) -> dict[str, str]:
    offered = KINDS[connection.kind].credentials
    if credential_of(connection) not in offered:
        entra = ", ".join(filter(None, offered))
        return {"credential": f"Choose one of {entra}." if entra else "This kind takes only an API key."}
    problems = {}
    for field in ("tenant_id", "client_id"):
        value = getattr(connection, field)
        if not value and connection.credential == Credential.SERVICE_PRINCIPAL:
            problems[field] = f"A service principal needs its {field.replace('_', ' ')}."
        elif value and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", value):
            problems[field] = "Use only letters, digits, dots and hyphens."
    return problems
