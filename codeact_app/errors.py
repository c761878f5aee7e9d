"""Refusals. Each message is written for the person who asked."""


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


class SetupError(Exception):
    """An agent's configuration cannot be used. The message names the cause and the fix."""
