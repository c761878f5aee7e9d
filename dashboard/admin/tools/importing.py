"""HTTP tools from an OpenAPI file: read it, then choose operations."""

import json
from typing import Any

from django import forms

from codeact_app import tools
from codeact_app.configuration import SECTIONS, Entry
from codeact_app.errors import Invalid
from dashboard.admin import fields
from dashboard.web.forms import ActionForm


class FileForm(ActionForm):
    file = forms.FileField(
        label="OpenAPI file", help_text="JSON or YAML. Nothing that it links to is fetched."
    )
    base_url = fields.text("Base URL (optional)", "Takes the place of the server that the file names.")

    def choices(self) -> dict[str, Any]:
        """For the next page, whose checkboxes carry the operations, so that the file need not be kept."""
        data = self.cleaned_data["file"].read(tools.openapi.MAX_BYTES + 1)
        found = tools.openapi.operations(data, self.cleaned_data["base_url"])
        taken = set(SECTIONS["tools"].model.objects.values_list("name", flat=True))
        return {
            "operations": [
                (
                    one,
                    json.dumps({"name": one.name, "description": one.description, **one.config}),
                    one.name in taken,
                )
                for one in found
            ],
            "secret_names": sorted({name for one in found for name in _secret_names(one.config)}),
        }


def chosen_entries(data: Any) -> list[Entry]:
    entries = []
    for text in data.getlist("operation"):
        try:
            table = {**json.loads(text), "kind": "http"}
            name = data.get("prefix", "").strip() + table.pop("name")
            secrets = {key: data.get(f"secret-{key}", "") for key in _secret_names(table)}
        except (ValueError, TypeError, KeyError, RecursionError):
            raise Invalid("The choice of operations cannot be read. Upload the file again.") from None
        entries.append(Entry(SECTIONS["tools"], name, table, secrets, new=True))
    if not entries:
        raise Invalid("No operation was ticked. Go back and tick at least one.")
    return entries


def _secret_names(config: dict[str, Any]) -> list[str]:
    return [*config.get("secret_headers", ()), *config.get("secret_query", ())]
