"""Typed values that are stored as JSON. They cannot be changed in place, so no change goes unsaved."""

from datetime import datetime
from functools import cached_property
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, TypeAdapter

from codeact_app.models.fields import JsonText

Moment = Annotated[datetime, PlainSerializer(datetime.isoformat)]


class Record(BaseModel):
    # Built on first use, which keeps commands that need none of them quick to start.
    model_config = ConfigDict(frozen=True, defer_build=True)


def omitted_if_empty(empty: Any = None) -> Any:
    """The default of a field that is left out of the JSON until it has another value."""
    return Field(default=empty, exclude_if=lambda value: value == empty)


class RecordField(JsonText):
    """A column that holds a record, a union of them, or a tuple."""

    def __init__(self, shape: Any, **options: Any) -> None:
        super().__init__(**options)
        self._shape = shape

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self._shape)

    def deconstruct(self) -> Any:
        """Migrations see plain JSON, so they do not depend on today's shapes."""
        name, _, args, options = super().deconstruct()
        return name, f"{JsonText.__module__}.{JsonText.__name__}", args, options

    def clone(self) -> Any:
        return JsonText(**self.deconstruct()[3])

    def from_db_value(self, value: str | None, *_: Any) -> Any:
        return None if value is None else self._adapter.validate_python(super().from_db_value(value))

    def get_prep_value(self, value: Any) -> str | None:
        if value is None:
            return None
        return super().get_prep_value(self._adapter.dump_python(self._adapter.validate_python(value)))
