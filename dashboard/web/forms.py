"""Forms whose real checks are an action's."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cryptography.fernet import Fernet
from django import forms
from django.http import HttpRequest, QueryDict
from django.utils.crypto import salted_hmac

from codeact_app.errors import Conflict, Invalid, InvalidFields, TooLarge


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


def cipher(purpose: str, context: str = "") -> Fernet:
    """For what a form must keep for a short while. Its key is derived, and opens no stored secret."""
    return Fernet(base64.urlsafe_b64encode(salted_hmac(purpose, context, algorithm="sha256").digest()))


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
