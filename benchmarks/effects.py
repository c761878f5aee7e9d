"""Times the Effects page over a large ledger. Prints Markdown.

scripts/bench effects [--effects 1000000] [--database sqlite|postgresql]
"""

import argparse
import json
import os
import time
from datetime import date, timedelta

from benchmarks.history import DATABASES, PEOPLE, fill, measured_on, print_pages, signed_in, time_page

EFFECTS_A_RUN = 100


def pages(count):
    from codeact_app.models import Run

    old = date.today() - timedelta(days=350)
    return {
        "List": "",
        "List, 99% of the way down": f"before={count // 100}",
        "By run": f"run={Run.objects.earliest('id').pk}",
        "By a common tool": "tool=tool_0",
        "By a rare tool": "tool=rare",
        "By a rare outcome": "outcome=unknown",
        "By who asked": "person=requester-29",
        "By who approved": "person=operator",
        "By an old day": f"since={old}&until={old}",
        "Since that day": f"since={old}",
        "Search, one customer": "q=cus_77",
        "Search, in no effect": "q=zzzzzz",
        "Search, in 3% of effects": "q=damaged",
        "Search, in every effect": "q=order",
        "Search, only in the oldest tenth": "q=legacy",
        "Search, three words": "q=late+damaged+legacy",
        "Common filters that never meet": "q=paid+order&tool=tool_0&outcome=skipped",
        "Search and four filters": f"q=late&tool=tool_1&outcome=failed&person=operator&since={old}",
    }


def measure(count):
    """Runs in a process of its own, whose environment names the database."""
    import django
    from django.db import connection

    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    django.setup()
    from benchmarks.history_data import seed_effects
    from codeact_app.history import effect_index

    def as_autovacuum_would():
        if connection.vendor == "postgresql":
            connection.cursor().execute("VACUUM ANALYZE")

    fill(count // EFFECTS_A_RUN)
    seed_effects(EFFECTS_A_RUN)
    as_autovacuum_would()
    began = time.process_time()
    while effect_index.catch_up():
        pass
    indexing = (time.process_time() - began) / count
    as_autovacuum_would()
    clients = [signed_in(name) for name in PEOPLE.values()]
    timed = {
        page: [time_page(c, f"/effects/?{query}") for c in clients] for page, query in pages(count).items()
    }
    return {"indexing": indexing, "pages": timed}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--effects", type=int, default=1_000_000)
    parser.add_argument("--database", choices=DATABASES, action="append")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        print(json.dumps(measure(options.effects)))
        return
    results = {}
    for database in options.database or DATABASES:
        with measured_on(database, "benchmarks.effects") as (_, result):
            results[database] = result
    print_pages(results, f"{options.effects:,} effects")
    cells = [f"{result['indexing'] * 1000:.2f} ms" for result in results.values()]
    print(f"| The server's CPU time to index an effect, afterwards | {' | '.join(cells)} | |")


if __name__ == "__main__":
    main()
