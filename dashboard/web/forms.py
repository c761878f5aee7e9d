"""Forms whose real checks are an action's."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.http import HttpRequest, QueryDict

from codeact_app.errors import Conflict, Invalid, InvalidFields, TooLarge


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


class ActionForm(forms.Form):
    def field_for(self, key: str) -> Any:
        """The field that shows a fault of this key, or None for the top of the form."""
        return key if key in self.fields else None

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        try:
            yield
        except InvalidFields as refusal:
            for key, messages in refusal.faults.items():
                self.add_error(self.field_for(key), forms.ValidationError(messages))
        except (Invalid, Conflict, TooLarge) as refusal:
            self.add_error(None, forms.ValidationError(str(refusal).splitlines()))
