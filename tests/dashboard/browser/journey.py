"""From an empty folder to a downloaded file, with nothing but the browser."""

import re

from playwright.sync_api import expect

from tests.dashboard.browser.office import fenced, press

TOOL_MODULES = "tests.support.desk_tools"
PASSWORD = "a long enough passphrase"
SCRIPT = """import csv, os, time
rows = list(csv.DictReader(open("/input/orders.csv").read().splitlines()))
total = sum([int(row["amount"]) for row in rows])
print("total", total)
while not os.path.exists("/rates/go"):
    time.sleep(0.05)
label = await lookup(key=open("/rates/currency.txt").read())
open("/output/total.txt", "w").write(f"{total} {label}\\n")"""


def choose_password(page):
    page.get_by_label("New password", exact=True).fill(PASSWORD)
    page.get_by_label("Repeat the new password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Account:")).to_be_visible()


def save(page, noun):
    press(page, f"Save {noun}")
    expect(page.get_by_text("is saved.")).to_be_visible()


def set_up_an_agent(page, rates):
    page.goto("/admin/tools/add/?kind=python")
    page.get_by_label("Name").fill("lookup")
    page.get_by_label("Function").select_option("tests.support.desk_tools:lookup")
    page.locator("[name=approval_mode]").select_option("never_require")
    save(page, "tool")

    page.goto("/admin/mounts/add/")
    page.get_by_label("Name").fill("rates")
    page.locator("[name=host_path]").fill(str(rates))
    page.locator("[name=mount_path]").fill("/rates")
    save(page, "mount")

    page.goto("/admin/agents/add/")
    page.get_by_label("Name").fill("bookkeeper")
    page.get_by_role("group", name="Tools", exact=True).get_by_label("lookup").check()
    page.get_by_role("group", name="Mounts", exact=True).get_by_label("rates").check()
    save(page, "agent")


def invite_an_operator(page):
    page.goto("/admin/people/add/")
    page.get_by_label("Username").fill("operator")
    page.locator("[name=role][value=operator]").check()
    press(page, "Save person")
    return page.get_by_label("Send them this link").input_value()


def do_the_main_job(site, browse, *urls, **options):
    """On a new site that is serving. An admin uses the first address, and an operator the last."""
    rates = site.data / "mounts" / "rates"
    rates.mkdir(parents=True)
    (rates / "currency.txt").write_text("eur")

    first = browse(urls[0], **options)
    first.goto(re.search(r"http\S+/first-admin/\S+", site.logs)[0])
    first.get_by_label("Username").fill("owner")
    choose_password(first)
    set_up_an_agent(first, rates)
    second = browse(urls[-1], **options)
    second.goto(invite_an_operator(first).removeprefix(urls[0]))
    choose_password(second)

    first.get_by_role("link", name="New run").click()
    first.get_by_label("bookkeeper").check()
    orders = {"name": "orders.csv", "mimeType": "text/csv", "buffer": b"item,amount\r\na,40\r\nb,2\r\n"}
    first.get_by_label("Attach files").set_input_files(orders)
    first.get_by_label("Prompt").fill(f"Total the quarterly orders\n{fenced(SCRIPT)}")
    press(first, "Start run")
    expect(first.get_by_text("Run this script?")).to_be_visible()
    first.reload()
    expect(first.get_by_role("button", name="Approve and run")).to_be_visible()

    second.get_by_role("link", name="Inbox").click()
    expect(second.locator(".effects").first).to_contain_text("/output/total.txt")
    press(second, "Approve and run")

    # The script cannot end until the file `go` exists, so this output is live.
    expect(first.locator(".output")).to_have_text("total 42")
    expect(first.locator(".run-title .badge")).to_have_text("Running")
    expect(first.locator(".verdict")).to_contain_text("Approved by operator")
    (rates / "go").touch()
    with first.expect_download() as download:
        first.get_by_role("link", name="Download /output/total.txt").click()
    assert download.value.suggested_filename == "total.txt"
    assert download.value.path().read_bytes() == b"42 EUR\n"

    second.goto("/runs/?q=quarterly")
    second.get_by_role("link", name="Total the quarterly orders").click()
    expect(second.locator(".run-title .badge")).to_have_text("Completed")
    expect(second.locator(".call")).to_contain_text('lookup(key="eur")')

    for page in (first, second):  # Before the server goes, or they would report its loss.
        page.close()
