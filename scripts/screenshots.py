"""Makes the pictures in docs/images/ from the example agent on a real server.

python -m scripts.screenshots
"""

import tempfile

from playwright.sync_api import expect

from tests.dashboard.browser.office import fenced, press
from tests.support.browser import Visitors, launched, sessions
from tests.support.site import ROOT, Site

EXAMPLES = {"chart": "Total my", "reminders": "Email each", "refunds": "Refund every", "users": "Fetch all"}


def save(page, name, part=None):
    expect(page.locator("[aria-disabled]")).to_have_count(0)
    page.mouse.move(0, 0)
    (part or page).screenshot(path=ROOT / "docs" / "images" / f"{name}.png", animations="disabled")


def photograph(page, requester):
    page.goto("/")
    runs = {
        name: requester.ask("example", page.get_by_role("button", name=start).get_attribute("data-prompt"))
        for name, start in EXAMPLES.items()
    }
    cards = {name: requester.next_approval(run)["id"] for name, run in runs.items()}

    page.set_viewport_size({"width": 1000, "height": 970})
    page.goto(f"/runs/{runs['reminders']}/")
    page.evaluate("scrollTo(0, 0)")
    save(page, "run")

    page.set_viewport_size({"width": 1200, "height": 680})
    page.goto(f"/inbox/?open={cards['users']}")
    save(page, "inbox")

    page.set_viewport_size({"width": 860, "height": 1600})
    page.goto(f"/approvals/{cards['reminders']}/")
    press(page, "Edit")
    editor = page.get_by_role("textbox", name="Script")
    editor.fill(editor.input_value().replace("Please review this week's runs", "Weekly review"))
    expect(page.get_by_text("Passes the check")).to_be_visible()
    press(page, "Preview")
    expect(page.get_by_label("Preview")).to_be_visible()
    save(page, "edit", page.locator(".script"))

    press(page, "Discard edit")
    email = 'await send_email(to="owner@example.com", subject="Weekly review", body="The runs are ready.")'
    page.goto(f"/runs/{requester.ask('example', fenced(email))}/")
    press(page, "Approve and run")
    expect(page.get_by_role("button", name="Approve call")).to_be_visible()
    save(page, "call", page.locator(".approval.pending"))

    page.goto(f"/runs/{runs['refunds']}/")
    press(page, "Approve and run")
    page.set_viewport_size({"width": 1200, "height": 820})
    expect(page.get_by_role("button", name="Approve 120 calls")).to_be_visible()
    page.goto(f"/inbox/?open={requester.next_approval(runs['refunds'])['id']}")
    page.get_by_label("Make call 4", exact=True).uncheck()
    expect(page.get_by_role("button", name="Approve 119 calls")).to_be_enabled()
    save(page, "plan")

    press(page, "Approve 119 calls")
    requester.ended(runs["refunds"])
    page.set_viewport_size({"width": 860, "height": 700})
    page.goto(f"/runs/{runs['refunds']}/receipt/")
    save(page, "receipt")


if __name__ == "__main__":
    (ROOT / "docs" / "images").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, Site(folder) as site, launched() as browser:
        site.serve()
        session = sessions(site, operator="operator")["operator"]
        page = Visitors(browser)(site.url, session, device_scale_factor=1.25)
        photograph(page, site.person("teammate", "requester"))
