"""Paging by the `Link` header.

A script gets the next page's address with a signature, and can hand back only such an address. So it cannot
use the tool, and its credential, to reach any other part of the API.
"""

from typing import Any

from django.core import signing

from codeact_app.monty.errors import ToolError

ARGUMENT = "next_page"
SCHEMA = {
    "type": ["string", "null"],
    "description": "For the next page: this field of the last result, with the other arguments as before.",
}


def result_schema(body: dict[str, Any]) -> dict[str, Any]:
    properties = {"body": body, ARGUMENT: {"type": ["string", "null"]}}
    return {"type": "object", "properties": properties, "required": list(properties)}


def signed(address: str | None, first_page: str) -> str | None:
    return address and _signer(first_page).sign(address)


def address_of(next_page: str, first_page: str) -> str:
    try:
        return _signer(first_page).unsign(next_page)
    except signing.BadSignature:
        raise ToolError(f"{ARGUMENT} must come from a result of this tool, for the same arguments.") from None


def _signer(first_page: str) -> signing.Signer:
    return signing.Signer(salt=f"next page of {first_page}")
