from playwright.sync_api import expect

from tests.dashboard.browser.office import fenced, press, status_is
from tests.support.browser import check_accessibility

DEFINE = """\
users = await fetch_data(table="users")
subject = "Your <b>monthly</b> statement is ready, and this subject is long enough to need a second line"
async def remind(user):
    await send_email(to="team@example.com", subject=subject, body=user["name"])"""


def test_the_card_shows_what_a_script_takes_from_earlier_ones(office, visit):
    run = office.propose(DEFINE)
    office.decide(run)
    page = visit(f"/runs/{run}/")
    status_is(page, "Completed")
    page.locator("textarea[name=prompt]").fill(fenced("for user in users:\n    await remind(user)"))
    press(page, "Send")
    card = page.locator("form:has([data-source])").last
    expect(card.locator(".effects").first).to_contain_text("send_email")
    expect(card.locator(".taken").nth(1)).to_contain_text("'Your <b>monthly</b> statement")
    expect(card.get_by_text("Code from earlier scripts").locator("..")).to_contain_text(
        "async def remind(user):"
    )
    check_accessibility(page)


def test_a_run_has_the_time_zone_of_the_browser(office, visit):
    page = visit("/?agent=reporter", timezone_id="Asia/Kolkata")
    script = "from datetime import datetime\nprint(datetime.now().astimezone().strftime('%z'))"
    page.locator("textarea[name=prompt]").fill(fenced(script))
    press(page, "Start run")
    page.wait_for_url("**/runs/*/")
    run = page.url.split("/")[-2]
    office.api.next_approval(run)
    office.decide(run)
    status_is(page, "Completed")
    assert office.printed(run) == "+0530\n"
