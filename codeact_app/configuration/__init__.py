"""Configuration as tables of plain values. Forms and TOML files both become tables, and are checked alike."""

from codeact_app.configuration.agents import Agents, Rules
from codeact_app.configuration.connections import Connections
from codeact_app.configuration.credentials import Credentials
from codeact_app.configuration.policies import Policies
from codeact_app.configuration.receivers import Receivers
from codeact_app.configuration.routines import Routines
from codeact_app.configuration.section import Entry, Section, Table
from codeact_app.configuration.simple import Groups, Mounts
from codeact_app.configuration.tools import Tools
from codeact_app.configuration.toolsets import Toolsets

# In the order of saving: each may refer to those before it.
SECTIONS: dict[str, Section] = {
    section.key: section
    for section in (
        Groups(),
        Connections(),
        Credentials(),
        Toolsets(),
        Tools(),
        Mounts(),
        Agents(),
        Rules(),
        Policies(),
        Routines(),
        Receivers(),
    )
}

__all__ = ["SECTIONS", "Entry", "Section", "Table", "section_of"]


def section_of(model: type) -> Section:
    return next(section for section in SECTIONS.values() if section.model is model)
