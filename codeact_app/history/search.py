"""Narrows runs to those that hold every word of a query, by the database's full-text index."""

from django.db import connection
from django.db.models import BooleanField, QuerySet
from django.db.models.expressions import RawSQL

from codeact_app.errors import Invalid
from codeact_app.history import index
from codeact_app.history.words import query_words
from codeact_app.models import Run

MAX_QUERY_CHARS = 300
MIN_PREFIX_CHARS = 3  # A shorter beginning would match a large part of the vocabulary.
FEW_MATCHES = 2000

_DIGESTS = "SELECT run_id FROM codeact_app_rundigest"
_FTS = "SELECT rowid FROM codeact_search WHERE codeact_search MATCH %s"


def matching(runs: QuerySet[Run], query: str) -> QuerySet[Run]:
    if len(query) > MAX_QUERY_CHARS:
        raise Invalid(f"A search can be at most {MAX_QUERY_CHARS} characters long.")
    words = query_words(query)
    if not words:
        return runs.none()
    index.catch_up()
    on_postgres = connection.vendor == "postgresql"
    expression = _tsquery(words) if on_postgres else _fts_query(words)

    # A rare word is cheapest from its matches; a common one from the newest runs, stopping at a full
    # page. Neither planner tells the two apart, so look.
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH hits AS MATERIALIZED ({_DIGESTS} WHERE lexemes @@ %s::tsquery) SELECT * FROM hits LIMIT %s"
            if on_postgres
            else f"{_DIGESTS} WHERE id IN ({_FTS} LIMIT %s)",
            [expression, FEW_MATCHES + 1],
        )
        run_ids = [run_id for (run_id,) in cursor.fetchall()]
    if len(run_ids) <= FEW_MATCHES:
        return runs.filter(id__in=run_ids)
    # The `+` keeps SQLite from fetching the row of each match.
    test = "lexemes @@ %s::tsquery" if on_postgres else f"+id IN ({_FTS})"
    has_words = f"EXISTS ({_DIGESTS} WHERE run_id = codeact_app_run.id AND {test})"
    return runs.filter(RawSQL(has_words, [expression], output_field=BooleanField()))


def _tsquery(words: list[str]) -> str:
    return " & ".join(f"'{word}':*" if len(word) >= MIN_PREFIX_CHARS else f"'{word}'" for word in words)


def _fts_query(words: list[str]) -> str:
    return " ".join(f'"{word}"*' if len(word) >= MIN_PREFIX_CHARS else f'"{word}"' for word in words)
