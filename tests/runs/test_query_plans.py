"""Queries that each call of a client makes, and that must not read all of its runs."""

from django.db import connection

from codeact_app.actions import clients


def test_runs_that_were_cut_short_are_found_by_their_own_index(db):
    if connection.vendor == "postgresql":  # It would rather read all of an empty table.
        connection.cursor().execute("SET LOCAL enable_seqscan = off")
    assert "run_cut_short" in clients._failed.build(1, 1).explain()
