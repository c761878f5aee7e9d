"""The settings of an HTTP tool: one operation (`url`) or a general fetch (`domains`)."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from codeact_app.tools import parameters as declared
from codeact_app.tools.kind import Strict

Method = Annotated[
    Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"],
    BeforeValidator(lambda method: method.strip().upper() if isinstance(method, str) else method),
]


class Parameter(declared.Parameter):
    location: Literal["auto", "path", "query", "header", "json", "form", "multipart", "body"] = Field(
        "auto",
        title="Sent in",
        description="auto: the URL if it names the parameter, else a JSON field for POST, PUT and PATCH, "
        "else the query. body: the whole body, as JSON or, for the type bytes, as it is.",
    )
    style: Literal["auto", "commas", "spaces", "pipes", "brackets", "fields", "json", "slashes"] = Field(
        "auto", title="Written as", description="How a list or an object is written outside a JSON body."
    )
    script_name: str = Field("", title="Name in scripts", description="Where the name itself will not do.")

    @property
    def argument(self) -> str:
        return declared.identifier(self.script_name or self.name)


class Config(Strict):
    url: str = Field(
        "", title="URL", description="For one operation, such as https://api.example.com/orders/{order_id}."
    )
    method: Method = Field("GET", title="Method")
    parameters: list[Parameter] = Field(
        [],
        title="Parameters",
        description="A {name} in the URL that is not listed here is a required string.",
    )
    returns: declared.SchemaText = Field(
        "", title="Shape of the reply", description="A JSON Schema, which tells the model what to expect."
    )
    paged: bool = Field(
        False,
        title="Pages by the Link header",
        description="Scripts get the reply with a way to the next page.",
    )
    domains: list[str] = Field(
        [],
        title="Domains",
        description="For a general fetch, in place of a URL: example.com, *.example.com or http://host:8080. "
        "With a URL: where else its redirects may lead.",
    )
    methods: list[Method] = Field(["GET"], title="Methods", description="What a general fetch may use.")
    headers: dict[str, str] = Field(
        {}, title="Headers", description="Sent with each request. Not for secrets."
    )
    secret_headers: list[str] = Field(
        [],
        title="Secret headers",
        description="Names of headers whose values are secret, such as Authorization. "
        "They go only to the URL's origin, or to the first domain.",
    )
    idempotency_header: str = Field(
        "",
        title="Idempotency header",
        description="Such as Idempotency-Key, if the API has it. A call tried again sends the same key.",
    )
    secret_query: list[str] = Field(
        [], title="Secret query parameters", description="The same, for an API that wants its key in the URL."
    )
