"""Times the history pages over a large history, and weighs a large download. Prints Markdown.

scripts/bench history [--runs 100000] [--database sqlite|postgresql] [--download-mb 500]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta

from tests.support import services
from tests.support.site import ROOT, Site

DATABASES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}
# The operator is kept from one agent. The requester started a third of the runs, and sees only those.
PEOPLE = {"admin": "admin", "operator": "operator", "requester": "requester-0"}
REPEATS = 7


def pages():
    from codeact_app.models import Run

    deep = Run.objects.order_by("id").values_list("id", flat=True)[Run.objects.count() // 100]
    old = date.today() - timedelta(days=350)
    return {
        "List": "/runs/",
        "List, 99% of the way down": f"/runs/?before={deep}",
        "By agent": "/runs/?agent=agent-9",
        "By a rare status": "/runs/?status=cancelled",
        "By person": "/runs/?person=requester-29",
        "By an old day": f"/runs/?since={old}&until={old}",
        "Since today": f"/runs/?since={date.today()}",
        "By a common tool": "/runs/?tool=tool_0",
        "By a rare tool": "/runs/?tool=rare",
        "Five filters": f"/runs/?agent=agent-0&status=completed&tool=tool_19&since={old}&until={old}",
        "Search, a word in one run": "/runs/?q=zanzibar",
        "Search, in no run": "/runs/?q=zzzzzz",
        "Search, in 3% of runs": "/runs/?q=invoice",
        "Search, in 20% of runs": "/runs/?q=quarter",
        "Search, in every run": "/runs/?q=report",
        "Search, only in the oldest tenth": "/runs/?q=legacy",
        "Search, three words": "/runs/?q=report+invoice+legacy",
        "Search and filters": "/runs/?q=report&agent=agent-0&status=failed&tool=tool_19",
        "Overview, 30 days": "/overview/",
        "Overview, 52 weeks": "/overview/?period=52-weeks",
    }


def fill(run_count):
    """Returns the CPU seconds that indexing took for each run."""
    from django.db import connection

    from benchmarks.history_data import seed
    from codeact_app.history import index

    seed(run_count)
    if connection.vendor == "postgresql":  # What autovacuum would have done over the year.
        connection.cursor().execute("ANALYZE")
    began = time.process_time()
    while index.catch_up():
        pass
    seconds = time.process_time() - began
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")
    return seconds / run_count


def signed_in(name):
    from django.test import Client

    from codeact_app.models import User

    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.get(username=name))
    return client


def time_page(client, url):
    """The median milliseconds through the whole Django stack, and the number of queries."""
    from django.db import connection

    queries = []

    def count(execute, *arguments):
        queries.append(arguments[0])
        return execute(*arguments)

    with connection.execute_wrapper(count):
        assert client.get(url).status_code == 200, url
    times = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        client.get(url)
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000, len(queries)


def large_file(megabytes):
    from codeact_app.models import Artifact, Run
    from codeact_app.storage import blobs

    with tempfile.TemporaryFile() as file:
        for _ in range(megabytes):
            file.write(os.urandom(1_000_000))
        file.seek(0)
        blob = blobs.store(file)
    run = Run.objects.latest("id")
    return Artifact.objects.create(run=run, kind="written", path="/output/large.bin", **blob._asdict())


def measure(options):
    """Runs in a process of its own, whose environment names the database."""
    import django
    from django.conf import settings

    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    django.setup()
    indexing = fill(options.runs)
    clients = {person: signed_in(name) for person, name in PEOPLE.items()}
    artifact = large_file(options.download_mb)
    cookie = clients["admin"].cookies[settings.SESSION_COOKIE_NAME]
    return {
        "indexing": indexing,
        "pages": {page: [time_page(c, url) for c in clients.values()] for page, url in pages().items()},
        "cookie": {cookie.key: cookie.value},
        "downloads": {
            "file": f"/artifacts/{artifact.id}/download/",
            "zip": f"/runs/{artifact.run_id}/files.zip",
        },
    }


def added_megabytes(server, cookie, path, least_bytes):
    """The server's peak growth while a reader stalls at first, as one on a slow link does."""
    import httpx2
    import psutil

    process, received = psutil.Process(server.pid), 0
    with httpx2.Client(base_url=server.url, cookies=cookie, trust_env=False, timeout=60) as client:
        client.get("/runs/").raise_for_status()
        before = peak = process.memory_info().rss
        with client.stream("GET", path) as response:
            time.sleep(3)
            for chunk in response.raise_for_status().iter_raw(1_000_000):
                received += len(chunk)
                peak = max(peak, process.memory_info().rss)
    assert received >= least_bytes
    return (peak - before) / 1e6


@contextmanager
def measured_on(database, module):
    """An empty installation, and what the module printed when it was run inside that."""
    with ExitStack() as stack:
        servers = {"DATABASE_URL": services.postgres, "REDIS_URL": services.redis}
        env = {name: stack.enter_context(start()) for name, start in servers.items() if database != "sqlite"}
        site = stack.enter_context(Site(stack.enter_context(tempfile.TemporaryDirectory()), **env))
        site.command("migrate")
        command = [sys.executable, "-m", module, "--inside", *sys.argv[1:]]
        yield site, json.loads(subprocess.check_output(command, env=site.env, cwd=ROOT))


def run_on(database, options):
    with measured_on(database, "benchmarks.history") as (site, result):
        server = site.serve()
        result["added"] = {
            kind: added_megabytes(server, result["cookie"], path, options.download_mb * 1_000_000)
            for kind, path in result["downloads"].items()
        }
        return result


def print_pages(results, over):
    print(f"{over}. Median ms of {REPEATS}, as {' / '.join(PEOPLE)}.\n")
    print(f"| Page | {' | '.join(DATABASES[name] for name in results)} | Most queries |")
    print("|---" * (len(results) + 2) + "|")
    for page in next(iter(results.values()))["pages"]:
        timings = [result["pages"][page] for result in results.values()]
        cells = [" / ".join(f"{ms:.0f}" for ms, _ in timing) for timing in timings]
        print(f"| {page} | {' | '.join(cells)} | {max(count for timing in timings for _, count in timing)} |")


def report(results, options):
    print_pages(results, f"{options.runs:,} runs of 20 events")
    for kind in ("file", "zip"):
        cells = [f"{result['added'][kind]:.0f} MB" for result in results.values()]
        print(f"| Memory added by a {options.download_mb} MB {kind} download | {' | '.join(cells)} | |")
    cells = [f"{result['indexing'] * 1000:.2f} ms" for result in results.values()]
    print(f"| The server's CPU time to index a run, afterwards | {' | '.join(cells)} | |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--download-mb", type=int, default=500)
    parser.add_argument("--database", choices=DATABASES, action="append")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        print(json.dumps(measure(options)))
    else:
        report({name: run_on(name, options) for name in options.database or DATABASES}, options)


if __name__ == "__main__":
    main()
