from playwright.sync_api import expect

from tests.support.browser import check_accessibility, sessions
from tests.support.rest import wait_for
from tests.support.site import Site

CONFIGURATION = """
[connections.offline]
kind = "offline"
[agents.analyst]
connection = "offline"
approval_mode = "never_require"
"""


def holding_memory(seconds):
    script = f"rows = 'x' * 70_000_000\nprint('loaded')\nawait asyncio.sleep({seconds})"
    return f"Load the ledger.\n```python\n{script}\n```"


def test_the_page_says_that_a_script_waits_for_memory_until_it_goes_on(tmp_path, browse):
    with Site(tmp_path, CODEACT_SANDBOX_MEMORY_MB=200) as site:
        site.apply(CONFIGURATION)
        site.serve()
        operator = site.person("operator")
        page = browse(site.url, sessions(site, operator="operator")["operator"])
        first = operator.ask("analyst", holding_memory(59))
        wait_for(lambda: operator.events(first, "execution.output"), "the first script to fill its memory")
        second = operator.ask("analyst", holding_memory(1))
        page.goto(f"/runs/{second}/")
        expect(page.get_by_text("Waiting for memory.")).to_be_visible()
        check_accessibility(page)
        operator.cancel(first)
        expect(page.get_by_text("Waiting for memory.")).to_have_count(0)
        assert operator.ended(second)["status"] == "completed"
        page.close()
