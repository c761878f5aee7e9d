"""HTTP tools: one fixed operation, or a general fetch limited to listed domains and methods."""

from agent_framework import FunctionTool

from codeact_app.tools import origins
from codeact_app.tools.http import fetch, operation
from codeact_app.tools.http.config import Config
from codeact_app.tools.kind import BadSetting, Kind, Spec


def _origins(config: Config) -> list[origins.Origin]:
    """Where requests may go. Only the first gets the secrets."""
    own = [origins.checked_url(config.url)] if config.url else []
    return own + [origins.checked_domain(domain) for domain in config.domains]


def _secret_names(config: Config) -> list[str]:
    return list(dict.fromkeys(config.secret_headers + config.secret_query))


def _check(config: Config) -> None:
    if not (allowed := _origins(config)):
        raise BadSetting("url", "Give a URL for one operation, or domains for a general fetch.")
    origins.check_headers(config.headers, config.secret_headers)
    origins.check_header_names("idempotency_header", filter(None, [config.idempotency_header]))
    if _secret_names(config):
        origins.check_fit_for_secrets("url" if config.url else "domains", allowed[0])
    (operation if config.url else fetch).check(config)


def _functions(spec: Spec, config: Config) -> dict[str, FunctionTool]:
    from codeact_app.tools.http.sender import Sender  # Brings in the HTTP library.

    sender = Sender(spec, config, _origins(config))
    return {spec.name: (operation if config.url else fetch).function(spec.name, config, sender)}


def _may_change_things(config: Config) -> bool:
    return not {"GET", "HEAD"}.issuperset([config.method] if config.url else config.methods)


def _destination(config: Config) -> str:
    try:
        return "".join(map(str, _origins(config)[:1]))
    except BadSetting:
        return ""


KIND = Kind(
    Config,
    _check,
    _functions,
    _may_change_things,
    _secret_names,
    _destination,
    home=_destination,
    explains_itself=lambda config: not config.url,
)
