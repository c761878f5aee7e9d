from playwright.sync_api import expect

from tests.dashboard.browser import journey
from tests.dashboard.browser.office import press
from tests.support.site import Site


def test_the_main_job_from_first_start_to_a_downloaded_file(tmp_path, browse):
    with Site(tmp_path, CODEACT_TOOL_MODULES=journey.TOOL_MODULES) as site:
        journey.do_the_main_job(site, browse, site.serve().url)


def test_an_example_prompt_works_at_a_click(office, visit):
    page = visit("/?agent=example")
    page.get_by_role("button", name="Fetch all users").click()
    press(page, "Start run")
    press(page, "Approve and run")
    expect(page.locator(".output")).to_contain_text("7 * (3 * 2) = 42")
