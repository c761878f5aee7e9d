"""The several-machine form through outages. Killed workers are the chaos tests' subject."""

from types import SimpleNamespace

import httpx2
import psycopg
import pytest
import redis

from tests.support import services
from tests.support.desk import fenced
from tests.support.rest import next_events, wait_for
from tests.support.site import Site


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with (
        services.postgres() as database,
        services.redis() as layer,
        Site(tmp_path_factory.mktemp("site"), DATABASE_URL=database, REDIS_URL=layer) as site,
    ):
        # All three find the database empty.
        workers = [site.worker(), site.worker()]
        web = site.serve()
        wait_for(lambda: all("is ready" in worker.log for worker in workers), "the workers")
        yield SimpleNamespace(
            site=site,
            database=database,
            layer=layer,
            web=web,
            workers=workers,
            operator=site.person("operator"),
        )


def sql(cluster, statement, *values):
    with psycopg.connect(cluster.database) as connection:
        cursor = connection.execute(statement, values)
        return cursor.description and cursor.fetchall()


def complete(operator, run=None):
    run = run or operator.ask("example", fenced("6 * 7"))
    assert operator.decide(operator.next_approval(run)).status_code == 200
    assert "42" in operator.ended(run)["answer"]


def status_of(cluster, path):
    return httpx2.get(cluster.web.url + path, trust_env=False, timeout=60).status_code


def test_finished_jobs_are_deleted(cluster):
    complete(cluster.operator)
    wait_for(lambda: not sql(cluster, "SELECT id FROM procrastinate_jobs"), "the jobs to go")
    assert "Traceback" not in cluster.site.logs


def test_runs_and_sockets_go_on_without_redis_and_subscribe_again_after(cluster):
    operator = cluster.operator
    run = operator.ask("example", fenced("6 * 7"))
    with operator.socket(run) as opened_before:
        next_events(opened_before)
        cluster.layer.stop()
        with operator.socket(run) as opened_during:
            complete(operator, run)
            for watcher in (opened_before, opened_during):
                while next_events(watcher)[-1]["data"].get("status") != "completed":
                    pass
            assert status_of(cluster, "/readyz") == 200
            assert "Redis: " in cluster.site.command("doctor", check=False).stderr

            cluster.layer.start()
            client = redis.Redis.from_url(cluster.layer)
            wait_for(lambda: client.pubsub_channels(f"*run.{run}"), "the server to subscribe again")
            with client.pubsub(ignore_subscribe_messages=True) as listener:
                listener.psubscribe(f"*run.{run}")
                operator.follow_up(run, "Hello")
                wait_for(listener.get_message, "a notice through Redis")
    assert "Traceback" not in cluster.site.logs


def test_everything_goes_on_after_postgres_restarts(cluster):
    run = cluster.operator.ask("example", fenced("6 * 7"))
    cluster.operator.next_approval(run)
    cluster.database.stop()
    assert (status_of(cluster, "/healthz"), status_of(cluster, "/readyz")) == (200, 503)
    cluster.database.start()
    wait_for(lambda: status_of(cluster, "/readyz") == 200, "the server to reconnect")
    complete(cluster.operator, run)
    assert all(process.alive for process in cluster.site.processes)


def test_a_run_whose_job_stalled_or_vanished_is_still_picked_up(cluster):
    assert [worker.stop() for worker in cluster.workers] == [0, 0]
    stalled, forgotten = (cluster.operator.ask("example", fenced("6 * 7")) for _ in range(2))
    sql(cluster, "UPDATE procrastinate_jobs SET status = 'doing' WHERE args->>'run_id' = %s", stalled)
    sql(cluster, "DELETE FROM procrastinate_jobs WHERE args->>'run_id' = %s", forgotten)
    cluster.workers[0].start()
    for run in (stalled, forgotten):
        complete(cluster.operator, run)
    wait_for(lambda: not sql(cluster, "SELECT id FROM procrastinate_jobs"), "the jobs to go")


def test_a_worker_changes_no_configuration(cluster, tmp_path):
    foundry = {"FOUNDRY_PROJECT_ENDPOINT": "http://127.0.0.1:1/api/projects/p", "FOUNDRY_MODEL": "m"}
    with Site(tmp_path, DATABASE_URL=cluster.database, REDIS_URL=cluster.layer, **foundry) as site:
        assert site.worker().stop() == 0
    assert sql(cluster, "SELECT name FROM codeact_app_connection") == [("offline",)]
