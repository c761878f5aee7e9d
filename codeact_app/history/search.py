"""Narrows runs to those that hold every word of a query, by the database's full-text index.

A rare word is cheapest to follow from its matches, and a common one from the newest runs, stopping at a
full page. Neither database's planner tells the two apart, so a first query looks.
"""

from django.db import connection
from django.db.models import BooleanField, Q, QuerySet
from django.db.models.expressions import RawSQL

from codeact_app.errors import Invalid
from codeact_app.history import effect_index, index
from codeact_app.history.words import query_words
from codeact_app.models import Run

MAX_QUERY_CHARS = 300
MIN_PREFIX_CHARS = 3  # A shorter beginning would match a large part of the vocabulary.
# What makes a query common: its matches on SQLite; on PostgreSQL, its share of all runs and of the newest.
COMMON_MATCHES = 40_000
COMMON_SHARE, SAMPLE_PERCENT = 0.1, 0.3

_DIGESTS = "SELECT run_id FROM codeact_app_rundigest"
_FTS = "SELECT rowid FROM codeact_search WHERE codeact_search MATCH %s"


def words_of(query: str) -> list[str]:
    if len(query) > MAX_QUERY_CHARS:
        raise Invalid(f"A search can be at most {MAX_QUERY_CHARS} characters long.")
    return query_words(query)


def matching(runs: QuerySet[Run], query: str) -> QuerySet[Run]:
    if not (words := words_of(query)):
        return runs.none()
    index.catch_up()
    effect_index.catch_up()
    condition = _on_sqlite if connection.vendor == "sqlite" else _on_postgres
    return runs.filter(condition(words))


def _on_sqlite(words: list[str]) -> Q:
    whole = " ".join(f'"{word}"' for word in words)
    starts = " ".join(f'"{word}"*' if len(word) >= MIN_PREFIX_CHARS else f'"{word}"' for word in words)
    many = f"EXISTS (SELECT 1 FROM ({_FTS} LIMIT 1 OFFSET %s))"
    # Whole words are far quicker to count, and often settle it.
    if _holds(f"SELECT 1 WHERE {many} OR {many}", [whole, COMMON_MATCHES, starts, COMMON_MATCHES]):
        return _each_run(f"+id IN ({_FTS})", starts)  # The `+` keeps SQLite from fetching each match.
    return Q(id__in=RawSQL(f"{_DIGESTS} INDEXED BY digest_run WHERE id IN ({_FTS})", [starts]))


def _on_postgres(words: list[str]) -> Q:
    starts = " & ".join(f"'{word}':*" if len(word) >= MIN_PREFIX_CHARS else f"'{word}'" for word in words)
    test = "lexemes @@ %s::tsquery"
    samples = ("TABLESAMPLE SYSTEM (%s)", "ORDER BY run_id DESC LIMIT 300")
    share = f"SELECT avg(({test})::int) FROM (SELECT lexemes FROM codeact_app_rundigest {{}}) sample"
    overall, lately = (share.format(sample) for sample in samples)
    common = f"SELECT 1 WHERE ({overall}) > {COMMON_SHARE} AND ({lately}) > {COMMON_SHARE}"
    if _holds(common, [starts, SAMPLE_PERCENT, starts]):
        return _each_run(test, starts)
    # As a subquery, the words are hidden from the planner, which then always takes the index.
    matches = f"codeact_app_run.id = ANY(ARRAY({_DIGESTS} WHERE lexemes @@ (SELECT %s::tsquery)))"
    return _where(matches, starts)


def _each_run(test: str, expression: str) -> Q:
    return _where(f"EXISTS ({_DIGESTS} WHERE run_id = codeact_app_run.id AND {test})", expression)


def _where(sql: str, expression: str) -> Q:
    return Q(RawSQL(sql, [expression], output_field=BooleanField()))


def _holds(sql: str, parameters: list[str | float]) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchone() is not None
