import ast
import sqlite3
from contextlib import closing
from urllib.parse import urlsplit

import psycopg
import pytest

from codeact_app.models import Tool
from tests.tools.rows import SECRET, SHOP, call, faults, refusal, row, script


@pytest.fixture
def sqlite(settings, tmp_path):
    settings.CODEACT_MOUNT_ROOTS = [tmp_path / "allowed"]
    (tmp_path / "allowed").mkdir()
    with closing(sqlite3.connect(path := tmp_path / "allowed" / "shop #1?.db")) as connection:
        connection.executescript(f"{SHOP}; CREATE VIRTUAL TABLE notes USING fts5(body)")
    return {"path": str(path)}


@pytest.fixture
def postgres(postgres_server):
    server = {"host": "127.0.0.1", "port": urlsplit(postgres_server).port}
    return {**server, "database": "shop", "user": "reader", "secrets": {"password": SECRET}}


@pytest.fixture
def superuser(postgres_server):
    with psycopg.connect(postgres_server, dbname="shop", autocommit=True) as connection:
        yield connection


@pytest.fixture(params=["sqlite", "postgres"])
def shop(request):
    return request.getfixturevalue(request.param)


async def test_a_script_queries_with_bound_parameters(shop):
    code = """
from datetime import date
sql = "SELECT id, ':who; 5%' AS id FROM orders /* :no */ "
sql += "WHERE customer = :who AND day > :day ORDER BY 1; -- end"
print(await it(sql=sql, params={"who": "north", "day": date(2026, 2, 1)}))
print((await it(sql=sql, params={"who": "x' OR '1'='1", "day": "2026-01-01"}))["rows"])
"""
    assert (await script(code, row("sql", **shop))).splitlines() == [
        "{'columns': ['id', 'id_2'], 'rows': [{'id': 3, 'id_2': ':who; 5%'}], 'truncated': False}",
        "[]",
    ]


async def test_a_saved_query_takes_only_its_parameters(shop):
    query = "SELECT id FROM orders WHERE customer = :who AND amount > :least ORDER BY id DESC"
    tool = row("sql", query=query, parameters=[{"name": "least", "type": "number"}], **shop)
    assert await script('print((await it(who="north", least=10))["rows"])', tool) == "[{'id': 3}, {'id': 1}]"
    assert "sql" in await refusal(tool, who="north", least=1, sql="SELECT 1")


@pytest.mark.parametrize(("cap", "truncated"), [(2, True), (3, False)])
async def test_the_row_cap_is_reported(shop, cap, truncated):
    result = await call(row("sql", max_rows=cap, **shop), sql="SELECT id FROM orders")
    assert (len(result["rows"]), result["truncated"]) == (cap, truncated)


async def test_nothing_can_be_changed(shop, tmp_path):
    tool = row("sql", **shop)
    for sql in [
        "DELETE FROM orders RETURNING id",
        "DROP TABLE orders",
        "CREATE TEMP TABLE mine (a int)",
        "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
        "SELECT 1; DELETE FROM orders",
        "SELECT 1; COMMIT; BEGIN READ WRITE; DELETE FROM orders; COMMIT",
        "SELECT 1) AS result; COMMIT; DELETE FROM orders; SELECT * FROM (SELECT 1",
        "SELECT set_config('transaction_read_only', 'off', false)",
        "SELECT nextval('counter')",
        "PRAGMA query_only = OFF",
        f"ATTACH '{tmp_path}/new.db' AS other",
        f"VACUUM INTO '{tmp_path}/new.db'",
    ]:
        assert "refused the query" in await refusal(tool, sql=sql), sql
    assert (await call(tool, sql="SELECT count(*) AS n FROM orders"))["rows"] == [{"n": 3}]
    assert not (tmp_path / "new.db").exists()


ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


async def test_an_endless_query_stops_at_the_row_cap_the_size_cap_or_the_timeout(shop):
    assert (await call(row("sql", **shop), sql=ENDLESS.format("i")))["truncated"]
    small = row("sql", max_result_bytes=1000, max_rows=10**6, **shop)
    assert "limit of 1,000 bytes" in await refusal(small, sql=ENDLESS.format("i"))
    assert "timed out" in await refusal(row("sql", timeout_seconds=0.3, **shop), sql=ENDLESS.format("max(i)"))


async def test_a_mistake_in_a_query_is_explained(shop):
    assert "colour" in await refusal(row("sql", **shop), sql="SELECT colour FROM orders")
    assert "params has no 'who'" in await refusal(row("sql", **shop), sql="SELECT :who")


async def test_sqlite_describes_its_tables_and_keeps_its_extensions(sqlite):
    for sql, count in {
        "PRAGMA table_info(orders)": 4,
        "SELECT * FROM pragma_table_info('orders')": 4,
        "SELECT * FROM json_each('[1, 2]')": 2,
        "SELECT * FROM notes WHERE notes MATCH 'a'": 0,
    }.items():
        assert len((await call(row("sql", **sqlite), sql=sql))["rows"]) == count


async def test_a_sqlite_file_must_stay_under_the_mount_roots(sqlite, tmp_path):
    assert "outside the mount roots" in faults(row("sql", path=f"{tmp_path}/allowed/../out.db"))["path"]
    tool = row("sql", path=str(link := tmp_path / "allowed" / "later.db"))
    assert "is missing" in await refusal(tool, sql="SELECT 1")
    link.symlink_to(tmp_path / "out.db")
    assert "no longer where tools may read" in await refusal(tool, sql="SELECT 1")


async def test_the_dashboards_sqlite_file_is_refused_by_path_and_by_content(sqlite, settings):
    assert "path" in faults(row("sql", path="mounts/../codeact.sqlite3"))
    with closing(sqlite3.connect(sqlite["path"])) as connection:
        connection.execute(f"CREATE TABLE {Tool._meta.db_table} (id)")
    assert "dashboard's own database" in await refusal(row("sql", **sqlite), sql="SELECT 1")


async def test_the_dashboards_postgres_database_is_refused_under_any_name(
    postgres, superuser, postgres_server
):
    superuser.execute("CREATE DATABASE alias")
    with psycopg.connect(postgres_server, dbname="alias") as connection:
        connection.execute(f"CREATE TABLE {Tool._meta.db_table} (id int)")
    tool = row("sql", **{**postgres, "host": "localhost", "database": "alias"})
    assert "dashboard's own database" in await refusal(tool, sql="SELECT 1")


@pytest.mark.parametrize(
    ("grant", "words"),
    [
        ("ALTER ROLE {} SUPERUSER", "is a superuser"),
        ("GRANT codeact TO {}", "is a superuser"),
        ("GRANT pg_read_server_files TO {}", "pg_read_server_files"),
        ("GRANT EXECUTE ON FUNCTION pg_read_file(text) TO {}", "may call pg_read_file"),
    ],
)
async def test_a_role_that_can_reach_the_hosts_files_is_refused(postgres, superuser, grant, words):
    superuser.execute(f"CREATE ROLE strong LOGIN NOINHERIT; {grant.format('strong')}")
    try:
        assert words in await refusal(row("sql", **{**postgres, "user": "strong"}), sql="SELECT 1")
    finally:
        superuser.execute("DROP OWNED BY strong; DROP ROLE strong")


async def test_the_dashboards_own_role_is_refused_on_other_databases(postgres, settings, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(settings.DATABASES["default"], "USER", "reader")
        patch.setitem(settings.DATABASES["default"], "NAME", "postgres")
        assert "role reader is the dashboard's own" in await refusal(row("sql", **postgres), sql="SELECT 1")


async def test_the_servers_own_postgres_password_is_never_offered(postgres, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", SECRET)
    assert "no password supplied" in await refusal(row("sql", **{**postgres, "secrets": {}}), sql="SELECT 1")


async def test_a_query_that_timed_out_is_cancelled_on_the_server(postgres, superuser):
    await refusal(row("sql", timeout_seconds=1, **postgres), sql="SELECT pg_sleep(60)")
    assert superuser.execute("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'").fetchall() == []


async def test_postgres_values_arrive_as_python_values(postgres):
    sql = """SELECT amount, day, '{"a": [1]}'::jsonb, int4range(1, 3), '2026-01-01 12:00Z'::timestamptz AS at,
             gen_random_uuid() FROM orders WHERE id = ANY(:ids)"""
    code = f"result = await it(sql={sql!r}, params={{'ids': [1]}})\n"
    code += "print([type(value).__name__ for value in result['rows'][0].values()])"
    told = await script(code, row("sql", **postgres))
    assert [name.rpartition(".")[2] for name in ast.literal_eval(told)] == [
        "Decimal",
        "date",
        "dict",
        "str",
        "datetime",
        "str",
    ]


@pytest.mark.parametrize(("day", "count"), [(None, 3), ("2026-02-05", 1)])
async def test_a_parameter_can_be_tested_for_null_and_compared(shop, day, count):
    sql = "SELECT id FROM orders WHERE (:day IS NULL OR day = :day) AND id + :n IS NOT NULL"
    assert len((await call(row("sql", **shop), sql=sql, params={"day": day, "n": 1}))["rows"]) == count


async def test_what_python_cannot_hold_exactly_arrives_as_text(postgres):
    sql = "SELECT 'infinity'::date, '-infinity'::timestamptz, '1 month'::interval, '36 hours'::interval"
    [found] = (await call(row("sql", **postgres), sql=sql))["rows"]
    assert list(found.values()) == ["infinity", "-infinity", "1 mon", "P1DT12H"]
