"""As a new user would: the example's report becomes a routine, fires on its schedule, and is mended."""

from pathlib import Path

from playwright.sync_api import expect

from tests.dashboard.browser.office import fenced, press
from tests.support.browser import PHONE, check_accessibility, sessions
from tests.support.rest import wait_for
from tests.support.site import Site

REPORT = "Turn the sales CSV into a report file"


def test_the_examples_report_becomes_a_routine(tmp_path, browse):
    browse.allow("ERR_CONNECTION_REFUSED")  # Open pages outlive the server by a moment.
    with Site(tmp_path) as site:
        site.serve()
        people = sessions(site, operator="operator", requester="requester")
        page = browse(site.url, people["operator"], timezone_id="Asia/Taipei")
        page.goto("/")
        page.get_by_role("button", name=REPORT).click()
        press(page, "Start run")
        press(page, "Approve and run")
        page.get_by_role("link", name="Save as routine").click()
        page.get_by_label("Name", exact=True).fill("weekly report")
        page.get_by_role("checkbox", name="/sales/sales.csv").check()
        page.get_by_label("Name for /sales/sales.csv").fill("sales file")
        page.get_by_label("Runs by itself").select_option(label="Every Monday")
        check_accessibility(page)
        press(page, "Save routine")
        expect(page.get_by_text("At 08:00 on Monday (Asia/Taipei)")).to_be_visible()
        expect(page.get_by_role("list", name="Next times").get_by_text("Mon")).to_have_count(3)

        press(page, "Start run")
        expect(page.get_by_text("Run this routine?")).to_be_visible()
        expect(page.get_by_text("Approving also covers later runs")).to_be_visible()
        expect(page.get_by_text("by a schedule (now: At 08:00 on Monday)")).to_be_visible()
        check_accessibility(page)
        press(page, "Approve the routine and run")
        expect(page.get_by_role("link", name="Download /output/report.md").first).to_be_visible()
        check_accessibility(page)
        page.get_by_role("link", name="weekly_report").first.click()

        page.get_by_role("link", name="Change").click()
        page.get_by_label("Runs by itself").select_option("cron")
        page.get_by_label("Cron expression").fill("*/3 * * * * *")
        check_accessibility(page)
        press(page, "Save routine")
        api = site.person("viewer", "viewer")

        def scheduled():
            runs = api.call("GET", "/runs", params={"status": "completed"})["items"]
            return next((run for run in runs if "on its schedule" in run["title"]), None)

        run = wait_for(scheduled, "a scheduled run")
        kinds = {event["type"] for event in api.events(run["id"])}
        assert kinds.isdisjoint({"message.completed", "approval.requested"})
        page.reload()
        check_accessibility(page)
        with page.expect_download() as download:
            page.get_by_role("link", name="Download /output/report.md").click()
        assert "Revenue by region" in Path(download.value.path()).read_text()
        page.get_by_role("link", name="Change").click()
        page.get_by_label("Runs by itself").select_option(label="Never")
        press(page, "Save routine")

        phone = browse(site.url, people["requester"], viewport=PHONE, color_scheme="dark")
        phone.goto("/")
        check_accessibility(phone)
        phone.get_by_role("link", name="weekly_report").click()
        expect(phone.get_by_role("link", name="Change")).to_have_count(0)
        phone.get_by_label("Sales file").fill("/sales/moved.csv")
        check_accessibility(phone)
        press(phone, "Start run")
        expect(phone.get_by_text("The run failed.")).to_be_visible()
        check_accessibility(phone)

        page.reload()
        press(page, "Ask the agent to fix it")
        # The offline connection knows no fix, but proposes a script that it is given.
        page.get_by_label("Follow-up").fill(fenced("print('no file at', sales_file)"))
        press(page, "Send")
        press(page, "Approve and run")
        expect(page.get_by_role("link", name="Use in the routine")).to_be_visible()
        page.goto("/routines/")
        check_accessibility(page)
        page.get_by_role("link", name="weekly_report").click()
        page.get_by_role("link", name="Review the change").click()
        check_accessibility(page)
        press(page, "Use this script")
        press(page, "Start run")
        expect(page.get_by_text("It was approved before. Its code changed.")).to_be_visible()
        expect(page.get_by_text("Changes since it was approved")).to_be_visible()
        check_accessibility(page)
        assert "Traceback" not in site.logs
