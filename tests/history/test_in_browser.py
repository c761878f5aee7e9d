"""Files and history as a person meets them: a real server, real scripts and Chromium."""

import zipfile
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, browse, check_accessibility, chromium, sessions  # noqa: F401
from tests.support.site import Site

CONFIGURATION = """
[connections.scripted]
kind = "offline"

[mounts.shared]
host_path = "mounts/shared"
mount_path = "/shared"
mode = "read-write"

[tools.send_email]
kind = "python"
function = "codeact_app.examples.tools:send_email"
approval_mode = "never_require"

[agents.clerk]
tools = ["send_email"]
connection = "scripted"
mounts = ["shared"]
"""
SCRIPT = '''
from pathlib import Path
Path("/shared/prices.txt").write_text("tea 3\\ncoffee 5\\n")
Path("/output/売上 März.csv").write_text("Sales;\\n;\\ncity;total\\nKöln;1.234,50\\n")
Path("/output/broken.png").write_text("not an image")
address = "wan" + "jiru" + "@example.com"
await send_email(to=address, subject="New prices", body="=1+1 " * 40)
Path("/output/page.html").write_text("<script>localStorage.ran = 'html'</script>")
Path("/output/chart.svg").write_text("""<svg xmlns="http://www.w3.org/2000/svg" width="120" height="40">
<script>localStorage.ran = 'svg'</script><rect width="80" height="40"/></svg>""")
'''


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("history")) as site:
        prices = site.data / "mounts/shared/prices.txt"
        prices.parent.mkdir(parents=True)
        prices.write_text("tea 3\ncoffee 4\n")
        site.apply(CONFIGURATION)
        site.serve()
        operator = site.person("operator")
        run = operator.ask("clerk", f"Update the price list\n```python{SCRIPT}```")
        operator.decide(operator.next_approval(run))
        operator.ended(run)
        operator.ended(operator.ask("clerk", "Say hello"))
        pages = {(f["path"], f["kind"]): f"/artifacts/{f['id']}/" for f in operator.artifacts(run)}
        session = sessions(site, operator="operator")["operator"]
        yield SimpleNamespace(url=site.url, session=session, run=run, pages=pages, prices=prices)


@pytest.fixture
def page(past, browse):  # noqa: F811
    return browse(past.url, past.session)


def test_a_search_survives_a_reload_and_leads_to_the_run(past, page):
    page.goto("/runs/")
    page.get_by_label("Agent").select_option("clerk")
    page.get_by_label("Search").fill("coffee")
    page.keyboard.press("Enter")
    page.wait_for_url("**/runs/?q=coffee&agent=clerk*")
    page.reload()
    expect(page.get_by_label("Search")).to_have_value("coffee")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name="Update the price list").click()
    page.wait_for_url(f"**/runs/{past.run}/")


def test_an_effect_is_found_opened_exported_and_followed_to_its_run(past, page):
    page.goto("/runs/?q=wanjiru")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name="Effects").click()
    page.get_by_label("Search").fill("wanjiru")
    page.keyboard.press("Enter")
    page.wait_for_url("**/effects/?q=wanjiru*")
    expect(page.locator("tbody tr")).to_contain_text("operator, who approved the script")
    page.locator("tbody summary").click()
    expect(page.get_by_text('"subject": "New prices"')).to_be_visible()
    with page.expect_download() as export:
        page.get_by_role("link", name="Export matches as CSV").click()
    assert "wanjiru@example.com" in export.value.path().read_text()
    page.get_by_role("link", name="clerk, for operator").click()
    page.wait_for_url(f"**/runs/{past.run}/")


def test_a_column_of_the_overview_leads_to_its_runs(page):
    page.goto("/overview/")
    page.locator(".chart rect.all").last.click()
    page.wait_for_url("**/runs/?since=*")
    expect(page.locator("tbody tr").first).to_contain_text("Say hello")


def test_a_table_is_previewed_and_downloads_under_its_name_alone_or_in_the_zip(past, page):
    page.goto(past.pages["/output/売上 März.csv", "written"])
    expect(page.get_by_role("cell")).to_have_text(["Sales", "", "city", "total", "Köln", "1.234,50"])
    with page.expect_download() as single:
        page.get_by_role("link", name="Download").click()
    assert single.value.suggested_filename == "売上 März.csv"

    with page.expect_download() as whole:
        page.evaluate("url => location.assign(url)", f"/runs/{past.run}/files.zip")
    with zipfile.ZipFile(whole.value.path()) as archive:
        assert archive.read("output/売上 März.csv") == single.value.path().read_bytes()


def test_an_svg_is_drawn_and_neither_it_nor_html_runs(past, page):
    svg, html = (past.pages[f"/output/{name}", "written"] for name in ("chart.svg", "page.html"))
    page.goto(svg)
    expect(page.get_by_alt_text("chart.svg")).to_have_js_property("naturalWidth", 120)
    expect(page.get_by_text("could not draw")).to_be_hidden()
    page.goto(html)
    expect(page.locator(".code")).to_contain_text("<script>")
    for address in (f"{svg}image/", f"{html}download/"):
        with page.expect_download():
            page.evaluate("url => location.assign(url)", address)
    assert page.evaluate("localStorage.ran") is None


def test_an_image_that_cannot_be_drawn_says_so(past, page):
    page.goto(past.pages["/output/broken.png", "written"])
    expect(page.get_by_text("could not draw this image")).to_be_visible()


def test_an_overwritten_file_is_compared_and_restored(past, page):
    page.goto(past.pages["/shared/prices.txt", "written"])
    page.get_by_role("link", name="Changes").click()
    expect(page.locator(".removed")).to_contain_text("coffee 4")
    page.get_by_role("link", name="Version 1", exact=True).click()
    page.get_by_role("button", name="Restore this version").click()
    assert past.prices.read_text() == "tea 3\ncoffee 5\n"

    page.get_by_role("button", name="Overwrite the file").click()

    expect(page.get_by_text("Kept before a restore")).to_be_visible()
    assert past.prices.read_text() == "tea 3\ncoffee 4\n"


@pytest.mark.parametrize(
    "look", [{}, {"color_scheme": "dark", "viewport": PHONE}], ids=["light", "dark phone"]
)
def test_the_pages_are_accessible_and_fit_the_window(past, browse, look):  # noqa: F811
    page = browse(past.url, past.session, **look)
    changes = past.pages["/shared/prices.txt", "written"] + "?view=changes"
    for address in (
        "/runs/",
        "/effects/",
        "/overview/",
        changes,
        past.pages["/output/売上 März.csv", "written"],
    ):
        page.goto(address)
        check_accessibility(page)
