"""A stored secret is kept through other changes, but never follows its row to a new destination."""

from collections.abc import Mapping
from typing import Any

from codeact_app.configuration.section import Section
from codeact_app.configuration.values import plain, refuse, suggestion
from codeact_app.errors import SetupError
from codeact_app.storage import vault


def fault_key(name: str) -> str:
    return f"secrets_from_env.{name}"


def stored(row: Any) -> dict[str, str]:
    """Secrets that cannot be decrypted count as not set, so that they can be entered again."""
    try:
        return vault.unseal(getattr(row, "sealed_secrets", ""))
    except SetupError:
        return {}


def missing(section: Section, row: Any) -> list[str]:
    present = stored(row)
    return [name for name in section.secret_names(row) if name not in present]


def update(section: Section, row: Any, given: Mapping[str, str], moved: bool) -> list[str]:
    """Seals the row's secrets, and returns the names of those that were replaced."""
    wanted, before = section.secret_names(row), stored(row)
    for name, value in given.items():
        plain(fault_key(name), value)
        if value and name not in wanted:
            refuse(fault_key(name), f"This {section.noun} has no such secret. {suggestion(name, wanted)}")
    for name in wanted:
        if moved and name in before and name not in given:
            refuse(fault_key(name), f"The destination changed, so the secret {name} must be given again.")
    merged = before | {name: value.strip() for name, value in given.items()}
    after = {name: merged[name] for name in wanted if merged.get(name)}
    if after != before or moved:
        row.sealed_secrets = vault.seal(after)
    return [name for name in after if before.get(name, after[name]) != after[name]]


def warnings_for_tools(section: Section, row: Any) -> list[str]:
    """About secrets that tools send, and mask in what comes back."""
    from codeact_app.tools.scrubbing import MASK, may_occur_in_data  # Slow to import.

    return [f"The secret {name} is not set." for name in missing(section, row)] + [
        f"The secret {name} is short or a plain word. Wherever a tool's results hold the same text, "
        f"scripts get {MASK} instead, even if it is real data. Use a long, random secret."
        for name, value in stored(row).items()
        if may_occur_in_data(value)
    ]
