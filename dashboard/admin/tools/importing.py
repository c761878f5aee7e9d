"""HTTP tools from an OpenAPI file: read it, then choose operations."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.core import signing

from codeact_app import tools
from codeact_app.configuration import SECTIONS, Entry
from codeact_app.errors import Invalid
from codeact_app.models import Tool
from dashboard.admin import fields
from dashboard.web.forms import ActionForm

_SALT = "openapi import"


class FileForm(ActionForm):
    file = forms.FileField(
        label="OpenAPI file", help_text="JSON or YAML. Nothing that it links to is fetched."
    )
    base_url = fields.text(
        "Base URL (optional)", "Takes the place of the file's server, or goes before a relative one."
    )

    def next_form(self) -> "OperationsForm":
        data = self.cleaned_data["file"].read(tools.openapi.MAX_BYTES + 1)
        found = tools.openapi.operations(data, self.cleaned_data["base_url"])
        return OperationsForm(signing.dumps([asdict(one) for one in found], salt=_SALT, compress=True))


class OperationsForm(ActionForm):
    """It carries all the operations, so that the file need not be kept and a refusal loses no tick."""

    operation = forms.TypedMultipleChoiceField(
        coerce=int, error_messages={"required": "Tick at least one operation."}
    )
    prefix = fields.text("Prefix for the names (optional)", placeholder="shop_")

    def __init__(self, packed: str, data: Any = None) -> None:
        super().__init__(data)
        self.packed = packed
        try:
            self.operations = [tools.openapi.Operation(**one) for one in signing.loads(packed, salt=_SALT)]
        except signing.BadSignature:
            raise Invalid("The choice of operations cannot be read. Upload the file again.") from None
        usable = [(number, one.name) for number, one in enumerate(self.operations) if not one.problem]
        self.fields["operation"].choices = usable  # type: ignore[attr-defined]
        for name in sorted({name for one in self.operations for name in _secret_names(one.config)}):
            self.fields[f"secret-{name}"] = fields.secret(
                f"Secret value of {name}",
                'The whole value, with any "Bearer " in front. It is sent to the addresses above.',
            )

    def rows(self) -> list[dict[str, Any]]:
        taken = set(Tool.objects.values_list("name", flat=True))
        ticked, prefix = set(self["operation"].value() or ()), self["prefix"].value() or ""
        return [
            {"operation": one, "ticked": str(number) in ticked, "taken": prefix + one.name in taken}
            for number, one in enumerate(self.operations)
        ]

    def entries(self) -> list[Entry]:
        data = self.cleaned_data
        return [
            Entry(
                SECTIONS["tools"],
                data["prefix"] + one.name,
                {"kind": "http", "description": one.description, **one.config},
                {name: data[f"secret-{name}"] for name in _secret_names(one.config)},
                new=True,
            )
            for one in (self.operations[number] for number in data["operation"])
        ]


def _secret_names(config: dict[str, Any]) -> list[str]:
    return [*config.get("secret_headers", ()), *config.get("secret_query", ())]
