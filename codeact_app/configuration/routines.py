"""Routines: saved scripts, with their parameters and schedules."""

from typing import Any

from django.db import transaction

from codeact_app.configuration import values
from codeact_app.configuration.section import Section, Table
from codeact_app.configuration.values import refuse
from codeact_app.models import Agent, Routine
from codeact_app.models.routines import TYPES, Parameter
from codeact_app.routines import parameters, schedules

MAX_CODE_CHARS = 200_000


class Routines(Section):
    key = "routines"
    model = Routine
    columns = ("description", "code", "schedule", "time_zone")
    other_keys = ("agent", "parameters")

    def dump(self, row: Routine) -> Table:
        return {"agent": row.agent.name} | super().dump(row)

    def dump_others(self, row: Routine) -> Table:
        return {"parameters": [each.model_dump() for each in row.parameters]}

    def load(self, row: Routine, name: str, table: Table) -> None:
        if row.pk:  # Saving a stale copy could bring back an approval, or a due time that has fired.
            with transaction.atomic():
                row.refresh_from_db(from_queryset=Routine.objects.select_for_update())
        code, types, agent, times = row.code, row.types, row.agent_id, (row.schedule, row.time_zone)
        super().load(row, name, table)
        for noun, same in (
            ("code", code == row.code),
            ("parameters", types == row.types),
            ("agent", agent == row.agent_id),
        ):
            if not same and row.is_approved:
                row.end_approval(f"Its {noun} changed.")
                row.author_ids = []
        if times != (row.schedule, row.time_zone):
            schedules.restart(row)

    def load_others(self, row: Routine, table: Table) -> None:
        row.agent = values.one_named("agent", Agent, table.get("agent"))
        row.parameters = _parameters(table.get("parameters", []), row.agent)
        row.schedule = " ".join(row.schedule.split())
        if row.schedule and (fault := schedules.fault(row.schedule)):
            refuse("schedule", fault)
        if row.time_zone and row.time_zone not in schedules.time_zones():
            refuse("time_zone", "It must be a name such as Europe/Berlin.")
        _check_code(row.code)

    def warnings(self, row: Routine) -> list[str]:
        if row.schedule and (names := parameters.without_default(row)):
            return [f"Its schedule starts nothing until these parameters have defaults: {', '.join(names)}."]
        return []


def _check_code(code: str) -> None:
    """The full check is made in each run, against the tools that the agent has then."""
    from codeact_app.monty.source import syntax  # Slow to import.

    if not code.strip() or len(code) > MAX_CODE_CHARS:
        refuse("code", f"It must be a script of at most {MAX_CODE_CHARS:,} characters.")
    try:
        syntax.parse(code)
    except SyntaxError as error:
        refuse("code", f"Line {error.lineno or 1} is not valid Python: {error.msg}.")


def _parameters(given: Any, agent: Agent) -> tuple[Parameter, ...]:
    if not isinstance(given, list) or not all(isinstance(each, dict) for each in given):
        refuse("parameters", 'It must be a list of tables, such as [{ name = "region", type = "string" }].')
    if len(given) > parameters.MAX_PARAMETERS:
        refuse("parameters", f"There can be at most {parameters.MAX_PARAMETERS}.")
    tools, found = values.names_of(agent.tools), {}
    for table in given:
        try:
            parameter = _parameter(table, tools)
        except ValueError as error:
            refuse("parameters", f"{str(table.get('name', 'One has no name'))[:100]}: {error}")
        if parameter.name in found:
            refuse("parameters", f"Two are named {parameter.name}.")
        found[parameter.name] = parameter
    return tuple(found.values())


def _parameter(table: Table, tools: list[str]) -> Parameter:
    for key in sorted(table.keys() - Parameter.model_fields.keys()):
        raise ValueError(f"There is no key {key[:100]!r}. {values.suggestion(key, Parameter.model_fields)}")
    name, kind, label = table.get("name", ""), table.get("type", "string"), table.get("label", "")
    if not all(isinstance(each, str) and len(each) <= 100 for each in (name, kind, label)):
        raise ValueError("Its name, type and label must be short texts, in quotes.")
    if fault := parameters.name_fault(name, tools):
        raise ValueError(fault)
    if kind not in TYPES:
        raise ValueError(f"Its type must be one of: {', '.join(TYPES)}.")
    if "default" not in table:
        return Parameter(**table)
    if kind == "file":
        raise ValueError("A file has no default.")
    try:
        return Parameter(**table | {"default": parameters.checked(kind, table["default"])})
    except ValueError as error:
        raise ValueError(f"Its default does not fit. {error}") from None
