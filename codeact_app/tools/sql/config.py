"""The settings of a SQL tool: a SQLite file (`path`) or a PostgreSQL database (`host`)."""

from typing import Literal

from pydantic import Field

from codeact_app.tools.kind import Strict
from codeact_app.tools.parameters import Parameter


class Config(Strict):
    path: str = Field(
        "", title="SQLite file", description="Under one of the mount roots. Empty for PostgreSQL."
    )
    host: str = Field("", title="PostgreSQL host")
    port: int = Field(5432, title="Port", ge=1, le=65535)
    database: str = Field("", title="Database")
    user: str = Field("", title="User", description="A role that can read only what the agent should see.")
    sslmode: Literal["disable", "prefer", "require", "verify-full"] = Field("prefer", title="TLS")
    max_rows: int = Field(
        1000, title="Row cap", ge=1, le=1_000_000, description="The result says when rows were left out."
    )
    query: str = Field(
        "",
        title="Saved query",
        description="The only query that the tool runs, with :name for each parameter. "
        "Leave empty to let scripts write their own.",
    )
    parameters: list[Parameter] = Field(
        [], title="Parameters", description="A :name in the saved query that is not listed here is a string."
    )
