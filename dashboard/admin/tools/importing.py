"""HTTP tools from an OpenAPI file: read it, then choose operations and say how they sign in."""

import re
from dataclasses import asdict
from typing import Any

from django import forms
from django.core import signing

from codeact_app import tools
from codeact_app.columns import distinct
from codeact_app.configuration import imports
from codeact_app.errors import Invalid
from codeact_app.models import Credential, Tool, Toolset
from dashboard.admin import fields
from dashboard.admin.credentials import oauth_fields
from dashboard.admin.forms import PanelForm, Part
from dashboard.web.forms import ActionForm

MAX_LISTED = 5000
MAX_PACKED_CHARS = 6_000_000  # The form that carries them must stay within the size of a request.
_SALT = "openapi import"
_WHOLE_VALUE = 'The whole value, with any "Bearer " in front.'
_NEW, _NONE, _OAUTH = "secret", "none", Credential.Kind.OAUTH2_CLIENT.value


class FileForm(ActionForm):
    file = forms.FileField(
        label="OpenAPI file",
        help_text="OpenAPI 3 or Swagger 2, in JSON or YAML. Nothing that it links to is fetched.",
    )
    toolset = fields.choice("Import into", [])
    base_url = fields.text(
        "Base URL (optional)", "Takes the place of the file's server, or goes before a relative one."
    )
    paths = fields.text("Only paths that start with (optional)", "For a large API, such as /users, /groups.")

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        existing = [(name, f"{name}, updating it") for name in Toolset.objects.values_list("name", flat=True)]
        self.fields["toolset"].choices = [("", "A new toolset"), *existing]  # type: ignore[attr-defined]

    def next_form(self) -> "OperationsForm":
        given = self.cleaned_data
        paths = tuple(f"/{path.lstrip('/')}" for path in re.findall(r"[^\s,;]+", given["paths"])) or ("",)
        data = given["file"].read(tools.openapi.MAX_BYTES + 1)
        api = tools.openapi.read(data, given["base_url"], paths, MAX_LISTED)
        packed = signing.dumps({"toolset": given["toolset"], **asdict(api)}, salt=_SALT, compress=True)
        if len(packed) > MAX_PACKED_CHARS:
            raise Invalid("These operations are too large for one import. Name the paths to take.")
        return OperationsForm(packed)


class OperationsForm(PanelForm):
    """It carries all the operations, so that the file need not be kept and a refusal loses no tick."""

    operation = forms.TypedMultipleChoiceField(
        coerce=int, error_messages={"required": "Tick at least one operation."}
    )
    name = fields.text("Name of the toolset", "Agents are given its tools by this name.", required=True)
    prefix = fields.text("Prefix for the names (optional)", placeholder="shop_")  # type: ignore[assignment]
    sign_in = fields.choice("Credential", [], required=True)
    remove = fields.Checklist("Delete these tools of the set", "They are not among the operations above.")

    def __init__(self, packed: str, data: Any = None) -> None:
        super().__init__(data)
        self.packed = packed
        try:
            content = signing.loads(packed, salt=_SALT)
        except signing.BadSignature:
            raise Invalid("The choice of operations cannot be read. Upload the file again.") from None
        self.operations = [tools.openapi.Operation(**one) for one in content["operations"]]
        usable = {number: one for number, one in enumerate(self.operations) if not one.problem}
        self.offer("operation", [(number, one.name) for number, one in usable.items()])
        self.toolset = Toolset.objects.filter(name=content["toolset"]).first()
        self.sign_in_needs = imports.SignInNeeds.of(list(usable.values()))
        self._offer_credentials(content["token_url"])
        if self.toolset:
            self._prepare_update(self.toolset, usable)
        else:
            taken = [
                name
                for model in (Toolset, Credential)
                for name in model.objects.values_list("name", flat=True)
            ]
            self.initial["name"] = distinct([*taken, content["name"]])[-1]
            del self.fields["remove"]
        self.layout = [
            Part("Toolset", "name prefix remove"),
            Part(f"Signing in to {self.sign_in_needs.origin}", " ".join(self._sign_in_fields)),
        ]

    def _offer_credentials(self, token_url: str) -> None:
        needs = self.sign_in_needs
        saved = Credential.objects.filter(origin=needs.origin).values_list("name", flat=True)
        choices = [
            (_NEW, f"New: a fixed {needs.name}"),
            (_OAUTH, "New: OAuth 2 client"),
        ]
        choices += [(f"saved:{name}", f"The saved credential {name}") for name in saved]
        self.offer("sign_in", choices if needs.declared else [(_NONE, "None"), *choices])
        if not needs.declared:
            self.fields[
                "sign_in"
            ].help_text = "The file does not say how to sign in. The API may still need it."
        self.initial.update(
            sign_in=_OAUTH if token_url else _NEW if needs.declared else _NONE, token_url=token_url
        )
        shared = fields.secret(f"Secret value of {needs.name}", _WHOLE_VALUE)
        added = {"secret": fields.when("sign_in", _NEW, field=shared), **oauth_fields("sign_in")}
        for origin, name in needs.others:
            added[f"secret-{origin}-{name}"] = fields.secret(
                f"Secret value of {name} for {origin}", f"{_WHOLE_VALUE} Only some of the operations need it."
            )
        self.fields.update(added)
        self._sign_in_fields = ["sign_in", *added]

    def _prepare_update(self, toolset: Any, usable: dict[int, Any]) -> None:
        members = set(toolset.tools.values_list("name", flat=True))
        offered = {toolset.prefix + one.name: number for number, one in usable.items()}
        self.initial.update(name=toolset.name, prefix=toolset.prefix)
        self.initial["operation"] = [str(number) for name, number in offered.items() if name in members]
        self.fields["name"].disabled = self.fields["prefix"].disabled = True
        if unlisted := sorted(members - offered.keys()):
            self.offer("remove", [(name, name) for name in unlisted])
        else:
            del self.fields["remove"]
        if used := Credential.objects.filter(
            tools__toolset=toolset, origin=self.sign_in_needs.origin
        ).first():
            self.initial["sign_in"] = f"saved:{used.name}"

    def rows(self) -> list[dict[str, Any]]:
        owners = dict(Tool.objects.values_list("name", "toolset"))
        ticked, prefix = set(self["operation"].value() or ()), self["prefix"].value() or ""
        rows = []
        for number, one in enumerate(self.operations):
            exists = prefix + one.name in owners
            member = exists and self.toolset is not None and owners[prefix + one.name] == self.toolset.pk
            rows.append(
                {
                    "operation": one,
                    "ticked": str(number) in ticked,
                    "member": member,
                    "taken": exists and not member,
                }
            )
        return rows

    def chosen(self) -> imports.Import:
        data, needs = self.cleaned_data, self.sign_in_needs
        ticked = set(data["operation"])
        unticked = [one for n, one in enumerate(self.operations) if n not in ticked and not one.problem]
        chosen = imports.Import(
            data["name"],
            data["prefix"],
            [self.operations[number] for number in sorted(ticked)],
            needs,
            is_update=self.toolset is not None,
            remove=[*data.get("remove", ()), *(data["prefix"] + one.name for one in unticked)],
            other_secrets={(origin, name): data[f"secret-{origin}-{name}"] for origin, name in needs.others},
        )
        if data["sign_in"] == _NEW:
            chosen.add_credential(needs.credential_table(), {"value": data["secret"]})
        elif data["sign_in"] == _OAUTH:
            table = {"kind": _OAUTH, **{key: data[key] for key in ("token_url", "client_id", "scope")}}
            chosen.add_credential(table, {"client_secret": data["client_secret"]})
        else:
            chosen.credential = data["sign_in"].partition(":")[2]
        return chosen
