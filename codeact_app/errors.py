"""Refusals. Each message is written for the person who asked."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError


class Refusal(Exception):
    status = 400


class NotPermitted(Refusal):
    status = 403


class NotFound(Refusal):
    """Not there, or not visible to this person: the two look alike on purpose."""

    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class Invalid(Refusal):
    status = 422


class InvalidFields(Invalid):
    """Says which values are at fault, so that a form can show each message beside its field."""

    def __init__(self, faults: dict[str, list[str]]) -> None:
        super().__init__(" ".join(message for messages in faults.values() for message in messages))
        self.faults = faults

    @classmethod
    @contextmanager
    def from_django(cls) -> Iterator[None]:
        try:
            yield
        except ValidationError as error:
            by_field = hasattr(error, "error_dict")
            raise cls(error.message_dict if by_field else {NON_FIELD_ERRORS: error.messages}) from None


class SetupError(Exception):
    """An agent's configuration cannot be used. The message names the cause and the fix."""


class RunFailure(Exception):
    """Fails the run with this message, which names the cause and the fix."""
