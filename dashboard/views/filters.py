"""The forms that narrow the lists of runs and of effects."""

from typing import Any

from django import forms

from codeact_app.access import permissions
from codeact_app.history import names, overview, search
from codeact_app.models import Effect, Role, Run, User


def _search(placeholder: str) -> forms.CharField:
    widget = forms.SearchInput({"placeholder": placeholder})
    return forms.CharField(label="Search", max_length=search.MAX_QUERY_CHARS, widget=widget)


def _day(label: str) -> forms.DateField:
    return forms.DateField(label=label, widget=forms.DateInput({"type": "date"}), input_formats=["%Y-%m-%d"])


class _Filters(forms.Form):
    person = forms.CharField(widget=forms.Select)
    since = _day("From")
    until = _day("To")

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(data, label_suffix="")
        for field in self.fields.values():
            field.required = False
        self._offer("tool", overview.tools_used(user))
        if user.role != Role.REQUESTER:
            gone = names.deleted("requester", permissions.runs_for(user))
            self._offer("person", [*User.objects.values_list("username", flat=True), *gone.values()])
        elif data.get("person"):  # From a link. They see only their own runs, so it is not offered otherwise.
            self._offer("person", [])
        else:
            del self.fields["person"]

    def _offer(self, field: str, offered: list[str]) -> None:
        """A link may name something that is not on offer; the list still has to show its filter."""
        choices = sorted({*offered, self.data.get(field, "")} - {""})
        self.fields[field].widget.choices = [("", "Any"), *((name, name) for name in choices)]

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and since > until:
            self.add_error("until", "This is before the first day.")


class RunFilters(_Filters):
    field_order = ["q", "agent", "status", "person", "tool"]

    q = _search("Prompts, code, effects and answers")
    agent = forms.CharField(widget=forms.Select)
    status = forms.ChoiceField(choices=[("", "Any"), *Run.Status.choices])
    tool = forms.CharField(label="Tool used", widget=forms.Select)

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(user, data)
        gone = names.deleted("agent", permissions.runs_for(user))
        self._offer("agent", [*permissions.agents_for(user).values_list("name", flat=True), *gone.values()])


class EffectFilters(_Filters):
    field_order = ["q", "tool", "outcome", "person"]

    q = _search("A customer, an order, an amount")
    tool = forms.CharField(widget=forms.Select)
    outcome = forms.ChoiceField(choices=[("", "Any"), *Effect.Outcome.choices])
    run = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(user, data)
        if "person" in self.fields:
            self.fields["person"].label = "Asked or decided by"
