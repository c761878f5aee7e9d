"""How soon a plan is on a reviewer's screen, in Chromium, and how soon its total follows a tick.

The clock starts as the script's approval is sent, which is a little before its first call.
"""

import statistics
import tempfile
import time

from benchmarks.stage import table
from tests.dashboard.browser.office import fenced
from tests.support.browser import Visitors, launched, sessions
from tests.support.site import Site

ROUNDS = 3
CALL = 'sample_refund(order=f"A-{n}", product="Lamp", amount=1.25)'
SCRIPTS = {
    "A loop that uses its results": f'for n in range(ROWS):\n    print((await {CALL})["reference"])',
    "A gather": f"await asyncio.gather(*[{CALL} for n in range(ROWS)])",
}


def seconds_until_total(page, rows, cause):
    began = time.perf_counter()
    cause()
    shown = "total => document.querySelector('[data-total]')?.textContent === total"
    page.wait_for_function(shown, arg=f"{rows * 1.25:,.2f}")
    return time.perf_counter() - began


def measure(page, operator, script, rows):
    run = operator.ask("example", fenced(script.replace("ROWS", str(rows))))
    approval = operator.next_approval(run)
    page.goto(f"/runs/{run}/")
    shown = seconds_until_total(page, rows, lambda: operator.decide(approval))
    tick = page.get_by_label("Make call 1", exact=True)
    followed = seconds_until_total(page, rows - 1, lambda: tick.evaluate("tick => tick.click()"))
    operator.cancel(run)
    return shown, followed


def results(page, operator):
    for name, script in SCRIPTS.items():
        for rows in (1_000, 10_000):
            rounds = [measure(page, operator, script, rows) for _ in range(ROUNDS)]
            yield (
                name,
                f"{rows:,}",
                *(f"{statistics.median(each):.2f} s" for each in zip(*rounds, strict=True)),
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Site(folder) as site, launched() as browser:
        site.serve()
        operator = site.person("operator")
        session = sessions(site, operator="operator")["operator"]
        # Playwright's own waiting evaluates text, which the site's policy forbids.
        page = Visitors(browser)(site.url, session, bypass_csp=True)
        table(["Script", "Rows", "Plan on screen", "Total after a tick"], results(page, operator))
