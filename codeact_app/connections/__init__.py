"""A connection row -> an Agent Framework chat client.

Importing this package is cheap: a kind's module, and with it its SDK, loads at first use.
"""

from codeact_app.connections.clients import client_for, close_clients
from codeact_app.connections.failures import ModelFailure, Remedy, explain_failure
from codeact_app.connections.kinds import KINDS
from codeact_app.connections.options import Options, options_for
from codeact_app.connections.probing import ProbeResult, probe
from codeact_app.connections.usage import Usage
from codeact_app.connections.validation import fill_defaults, secret_name, validate

__all__ = [
    "KINDS",
    "ModelFailure",
    "Options",
    "ProbeResult",
    "Remedy",
    "Usage",
    "client_for",
    "close_clients",
    "explain_failure",
    "fill_defaults",
    "options_for",
    "probe",
    "secret_name",
    "validate",
]
