"""The names by which past runs are found. A deleted agent or person goes by the name in their last run."""

from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from codeact_app.models import Agent, Run, User
from codeact_app.models.fields import storable

# For each of a run's links: its model, and the field of the name.
_HOLDERS: dict[str, tuple[type[Agent | User], str]] = {
    "agent": (Agent, "name"),
    "requester": (User, "username"),
}
# Hops from one id to the next along an index. DISTINCT would read every run.
_LAST_RUNS_OF_DELETED = """
    WITH RECURSIVE used(holder) AS (
        SELECT min({link}_id) FROM {runs}
        UNION ALL
        SELECT (SELECT min({link}_id) FROM {runs} WHERE {link}_id > holder) FROM used WHERE holder IS NOT NULL
    )
    SELECT (SELECT id FROM {runs} WHERE {link}_id = holder ORDER BY {link}_id DESC, id DESC LIMIT 1)
    FROM used WHERE holder NOT IN (SELECT id FROM {holders}) AND holder IS NOT NULL
"""


def deleted(link: str, among: QuerySet[Run]) -> dict[int, str]:
    """The ids and names of the agents, or the requesters, that are gone."""
    holders = _HOLDERS[link][0]._meta.db_table
    last_runs = RawSQL(_LAST_RUNS_OF_DELETED.format(link=link, runs=Run._meta.db_table, holders=holders), [])
    return dict(among.filter(id__in=last_runs).values_list(f"{link}_id", f"{link}_name"))


def ids_of(link: str, name: str) -> list[int]:
    """Of the agents, or the people, that go by this name."""
    name, (model, field) = storable(name), _HOLDERS[link]
    gone = [holder for holder, last_name in deleted(link, Run.objects.all()).items() if last_name == name]
    return [*gone, *model._default_manager.filter(**{field: name}).values_list("id", flat=True)]


def going_by(link: str, name: str) -> Q:
    """The runs of all that go by this name, whatever they were called then; else of what once had it."""
    ids = ids_of(link, name)
    return Q((f"{link}_id__in", ids)) if ids else Q((f"{link}_name", storable(name)))
