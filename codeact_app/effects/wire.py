"""An effect as programs get it."""

from typing import Any, Literal

from pydantic import Field

from codeact_app import models
from codeact_app.models.records import Moment, Record

Outcome = Literal["done", "failed", "unknown", "refused", "skipped"]


class Effect(Record):
    id: str
    run: str
    execution: str
    tool: str
    arguments: dict[str, Any]
    outcome: Outcome
    result: Any
    error: str | None = Field(description="What the script was told in place of a result.")
    authorised_by: str = Field(description="The people, rule or policy; otherwise as `authorised_via`.")
    authorised_via: str = Field(description=f"One of: {', '.join(models.Effect.Via.values)}.")
    approval: str | None
    at: Moment
    from_events: bool = Field(description="It is older than the ledger, so long values may be shortened.")


def effect_json(row: models.Effect) -> dict[str, Any]:
    renamed = {
        "id": str(row.pk),
        "run": row.run_id,
        "execution": row.execution_id,
        "approval": row.approval_id,
        "error": row.error or None,
        "authorised_by": row.authorised_by or row.authorised_via,
    }
    return Effect.model_validate(vars(row) | renamed).model_dump()
