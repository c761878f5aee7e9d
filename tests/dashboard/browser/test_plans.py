"""A batch of refunds, through the browser and a real API."""

import csv
import re
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from tests.dashboard.browser.office import agent, fenced, hold, press, status_is
from tests.support.browser import PHONE, check_accessibility, sessions
from tests.support.rest import wait_for

REFUND = 'refund(customer=f"c{n}", amount=(n * 3719 % 49999) / 100)'
CALL = f'ids.append((await {REFUND})["id"])'


def refunds(count, catching=False):
    body = f"try:\n        {CALL}\n    except PermissionError:\n        pass" if catching else CALL
    return f"ids = []\nfor n in range(1, {count + 1}):\n    {body}\nprint(len(ids))"


def owed(count):
    return [(f"c{n}", Decimal(n * 3719 % 49999) / 100) for n in range(1, count + 1)]


def total_is(page, payments):
    expect(page.locator("[data-total]")).to_have_text(f"{sum(amount for _, amount in payments):,.2f}")


def row(page, number):
    return page.locator(f'tr[data-rows="{number}"]')


def send_again(page, script):
    page.get_by_label("Follow-up").fill(fenced(script))
    press(page, "Send")
    press(page, "Approve and run")


@pytest.fixture
def plan_page(office, visit):
    return lambda script, **options: visit(f"/runs/{office.pause(script, agent='support')}/", **options)


def test_120_refunds_take_two_decisions_and_the_exact_total_comes_first(office, visit):
    run = office.propose(refunds(120), agent="support")
    page = visit("/inbox/")
    press(page, "Approve and run")
    total_is(page, owed(120))
    expect(page.locator("[data-total]")).to_be_in_viewport()
    expect(page.locator(".largest dd").first).to_have_text(
        "{1} {0}".format(*max(owed(120), key=lambda p: p[1]))
    )
    expect(page.locator(".queue-row")).to_have_text([re.compile("Plan of 120 calls: refund")])
    expect(page.get_by_label("Also approve the next")).to_have_count(0)
    check_accessibility(page)
    assert office.shop.payments == []
    press(page, "Approve 120 calls")

    assert office.printed(run) == "120\n"
    assert office.shop.payments == owed(120)
    assert len(office.api.events(run, "approval.decided")) == 2
    page.goto(f"/runs/{run}/receipt/")
    expect(page.locator("[data-outcome]")).to_have_text(["refund 120 done"])
    page.get_by_role("link", name="Plan of 120 calls").click()
    page.get_by_label("Search the calls").fill("c119")
    expect(page.locator(".plan-rows tbody tr")).to_have_count(1)


def test_after_the_api_fails_midway_the_same_script_pays_each_customer_once(office, plan_page):
    office.shop.refuses_after = 60
    page = plan_page(refunds(120))
    press(page, "Approve 120 calls")
    expect(page.locator(".plan-progress")).to_have_text("60 of 120 done; 1 failed; 59 not reached.")
    office.shop.refuses_after = None
    send_again(page, refunds(120))

    expect(page.locator("[data-counts]")).to_contain_text("60 already done, skipped; 60 new")
    total_is(page, owed(120)[60:])
    press(page, "Approve 60 calls")
    expect(page.locator(".plan-progress").last).to_have_text("60 of 120 done; 60 skipped as already done.")
    status_is(page, "Completed")
    assert office.shop.payments == owed(120)


@pytest.mark.parametrize("in_inbox", [False, True])
def test_a_plan_that_another_run_overtook_comes_back_with_a_warning(office, browse, visit, in_inbox):
    browse.allow("status of 409")
    run = office.pause(refunds(3), agent="support")
    other = office.pause(refunds(3), agent="support")
    page = visit(f"/inbox/?open={office.api.next_approval(run)['id']}" if in_inbox else f"/runs/{run}/")
    office.api.decide(office.api.next_approval(other)).raise_for_status()
    office.api.ended(other)
    press(page, "Approve 3 calls")
    expect(page.get_by_text("Another script has made some of the same calls").first).to_be_visible()
    expect(page.get_by_text("Another script lately made 3 of the ticked calls.").last).to_be_visible()
    expect(page.get_by_role("alert").filter(has_text="the same calls").nth(1)).to_have_count(0)
    assert office.shop.payments == owed(3)


def test_after_kill_9_a_person_settles_the_unknown_and_each_customer_is_paid_once(office, browse, plan_page):
    browse.allow("WebSocket connection|net::ERR_")
    office.shop.hangs_at = 41
    page = plan_page(refunds(120))
    press(page, "Approve 120 calls")
    wait_for(lambda: len(office.shop.payments) == 41, "the payment that is never answered")
    office.server.kill()
    office.server.start()
    expect(page.locator(".plan-progress")).to_contain_text("40 of 120 done; 1 with an unknown outcome")
    send_again(page, refunds(120))

    expect(page.locator(".plan-rows tbody tr").first).to_contain_text("c41")
    expect(page.get_by_role("button", name="Approve 79 calls")).to_be_disabled()
    check_accessibility(page)
    page.get_by_label("Call 41 may have happened").select_option("Do it again")
    total_is(page, owed(120)[40:])
    page.get_by_label("Call 41 may have happened").select_option("It happened: skip it")
    total_is(page, owed(120)[41:])
    press(page, "Approve 79 calls")
    expect(page.locator(".plan-progress").last).to_contain_text("79 of 120 done; 41 skipped")
    assert office.shop.payments == owed(120)


def test_totals_follow_ticks_and_edits_and_what_was_shown_is_paid(office, browse, plan_page):
    browse.allow("status of 422")
    page = plan_page(refunds(4, catching=True))
    page.get_by_label("Make call 2").uncheck()
    press(page, "Edit call 3")
    page.get_by_role("dialog").get_by_label("amount").fill('"much"')
    press(page, "Keep edit")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Call 3")
    page.get_by_role("dialog").get_by_label("amount").fill("0.1")
    check_accessibility(page)
    press(page, "Keep edit")
    wanted = [owed(4)[0], ("c3", Decimal("0.1")), owed(4)[3]]
    total_is(page, wanted)
    expect(page.get_by_text("would stop")).to_have_count(0)
    press(page, "Approve 3 calls")

    expect(page.locator(".plan-progress")).to_have_text("3 of 4 done; 1 refused.")
    assert office.shop.payments == wanted
    page.get_by_role("link", name="Receipt").first.click()
    expect(page.get_by_text("Edited by operator: changes to call 3")).to_be_visible()


def test_approve_is_off_until_the_total_is_that_of_the_ticks(plan_page):
    page = plan_page(refunds(3))
    release = hold(page, "**/plan/")
    with page.expect_request("**/plan/"):
        page.get_by_label("Make call 2").uncheck()
    page.get_by_label("Make call 3").uncheck()
    expect(page.locator("[value=approve]")).to_be_disabled()
    release()
    expect(page.get_by_role("button", name="Approve 1 call")).to_be_enabled()
    total_is(page, owed(1))
    expect(page.get_by_label("Make call 3")).to_be_focused()
    expect(page.get_by_text("The script would stop at call 2")).to_be_in_viewport()


def test_a_row_that_is_unticked_before_the_scripts_have_loaded_is_left_out(office, browse):
    run = office.pause(refunds(3), agent="support")
    page = browse(office.site.url, office.sessions["operator"])
    release = hold(page, "**/plan.js")
    with page.expect_request("**/plan.js"):
        page.goto(f"/runs/{run}/", wait_until="commit")
    page.get_by_label("Make call 3").uncheck()
    release()
    total_is(page, owed(2))


def test_a_search_says_what_it_hides_and_unticking_all_takes_only_what_it_shows(office, plan_page):
    page = plan_page(refunds(120, catching=True))
    page.get_by_label("Search the calls").fill("C11")
    expect(page.get_by_text("The filter hides 109 ticked calls")).to_be_in_viewport()
    page.keyboard.press("Enter")
    press(page, "Untick these 11")
    rest = [payment for payment in owed(120) if not payment[0].startswith("c11")]
    total_is(page, rest)
    page.get_by_label("Search the calls").fill("")
    page.get_by_label("Show").select_option("11 left out")
    expect(page.locator(".plan-rows .unmade")).to_have_count(11)
    press(page, "Approve 109 calls")
    status_is(page, "Completed")
    assert office.shop.payments == rest


def test_ten_thousand_rows_are_sorted_and_paged_on_a_phone(plan_page):
    script = f"await asyncio.gather(*[{REFUND} for n in range(1, 10_001)])"
    page = plan_page(script, viewport=PHONE, color_scheme="dark")
    total_is(page, owed(10_000))
    by_amount = sorted(owed(10_000), key=lambda payment: -payment[1])
    rows = page.locator(".plan-rows tbody tr")
    press(page, "amount")
    expect(rows.first.locator("[data-label=customer]")).to_have_text(by_amount[0][0])
    press(page, "Next")
    expect(rows.first.locator("[data-label=customer]")).to_have_text(by_amount[50][0])
    expect(rows.first.locator(".number")).to_be_in_viewport()
    expect(rows).to_have_count(50)
    check_accessibility(page)


def test_the_download_has_every_row_as_it_stands_and_text_stays_text(plan_page):
    names = '["=1+1", "<img src=x>", "a\\u202eb"]'
    page = plan_page(f"for name in {names}:\n    await refund(customer=name, amount=-1.5)")
    expect(page.get_by_text("Lowered by 3 negative values")).to_be_visible()
    expect(row(page, 2)).to_contain_text("<img src=x>")
    expect(row(page, 3)).to_contain_text("aU+202Eb")
    page.get_by_label("Make call 2").uncheck()
    page.get_by_label("Search the calls").fill("img")
    with page.expect_download() as download:
        press(page, "Download CSV")
    text = download.value.path().read_text(encoding="utf-8")
    assert [*csv.reader(text.removeprefix("\ufeff").splitlines())][:3] == [
        ["Call", "Tool", "Choice", "customer", "amount"],
        ["1", "refund", "new", "'=1+1", "-1.50"],
        ["2", "refund", "left out", "<img src=x>", "-1.50"],
    ]
    assert text.startswith("\ufeff")


def test_progress_shows_and_cancel_stops_between_rows(office, plan_page):
    office.shop.hangs_at = 5
    page = plan_page(refunds(20), viewport=PHONE)
    press(page, "Approve 20 calls")
    expect(page.get_by_text("4 of 20 done.")).to_be_in_viewport()
    press(page, "Cancel the rest")
    status_is(page, "Cancelled")
    office.shop.answering.set()

    def is_on_record():
        page.reload()
        return "5 of 20 done; 15 not reached." in page.locator(".plan-progress").inner_text()

    wait_for(is_on_record, "the outcome of the call that was under way")
    expect(page.get_by_text("Outcome unknown")).to_have_count(0)
    assert office.shop.payments == owed(5)


def test_ticks_survive_a_look_at_another_request_and_someone_elses_decision(office, visit):
    run = office.pause(refunds(3), agent="support")
    office.propose("print(1)")
    page = visit("/inbox/")
    page.get_by_label("Make call 3").uncheck()
    page.keyboard.press("j")
    expect(page.get_by_text("Run this script?")).to_be_visible()
    page.keyboard.press("k")
    expect(page.get_by_role("button", name="Approve 2 calls")).to_be_enabled()
    office.decide(run, "reject")
    expect(page.locator("[data-stale-notice]")).to_contain_text("Rejected by teammate")
    expect(page.get_by_label("Make call 3")).not_to_be_checked()
    label = page.locator(".totals dt").first.evaluate("(dt) => getComputedStyle(dt, '::before').content")
    assert "Your draft" in label


def test_a_plan_points_out_shared_files_twins_and_what_another_run_has_paid(office, plan_page):
    pay = "for name in {}:\n    await refund(customer=name, amount=1)\n"
    first = office.pause(pay.format(["paid", "too"]), agent="support")
    office.decide(first)
    office.api.ended(first)
    (office.shared / "queue.csv").write_text("x")
    names = ["paid", "too", "new", "twin", "twin"]
    page = plan_page(pay.format(names) + 'import os\nos.remove("/team/queue.csv")')
    expect(page.locator("[data-counts]")).to_contain_text("2 also made by another script; 1 identical")
    expect(row(page, 1).get_by_role("link", name="in another run")).to_have_attribute(
        "href", f"/runs/{first}/"
    )
    expect(row(page, 5)).to_contain_text("Same as call 4")
    expect(page.locator(".plan .effects")).to_have_text(re.compile(r"Deletes\s*/team/queue.csv"))
    beside_approve = page.locator(".controls")
    expect(beside_approve).to_contain_text("made 2 of the ticked calls. Approving makes them again.")
    page.get_by_label("Make call 1", exact=True).uncheck()
    expect(beside_approve).to_contain_text("made 1 of the ticked calls. Approving makes it again.")


@pytest.mark.parametrize(
    ("choice", "button", "paid"), [("Skip it", "Skip the call", 1), ("Do it again", "Make the call again", 2)]
)
def test_a_lone_repeat_is_skipped_unless_a_person_wants_it_again(office, plan_page, choice, button, paid):
    page = plan_page(f"{refunds(1)}\nprint([][0])")
    press(page, "Approve call")
    send_again(page, refunds(1))
    expect(page.get_by_role("button", name="Skip the call")).to_be_visible()
    page.get_by_label(choice).check()
    check_accessibility(page)
    press(page, button)
    expect(page.get_by_label("Script 2", exact=True)).to_contain_text("Succeeded")
    assert office.shop.payments == owed(1) * paid


def test_a_groups_rows_wait_for_its_members_and_count_only_for_them(office, visit, browse):
    office.site.apply(
        agent("bookkeeper", tools=["refund"])
        + """
        [groups.finance]
        [policies.large]
        tool = "refund"
        agent = "bookkeeper"
        when = "amount > 100"
        then = "ask"
        approvers = "finance"
        required_approvals = 2
        """
    )
    for name in ("treasurer", "controller"):
        office.site.command("user", "add", name, "--role", "operator", "--group", "finance")
    signed_in = sessions(office.site, treasurer="operator", controller="operator")
    run = office.pause(refunds(5, catching=True), agent="bookkeeper")
    page = visit("/inbox/")
    expect(page).to_have_title(re.compile(r"^\(1\)"))
    press(page, "Approve 2 calls")
    expect(page).to_have_title("Inbox · CodeAct")
    page.locator(".queue-row").filter(has_text="for finance").click()
    expect(page.locator(".controls")).to_contain_text("Someone in the group finance has to decide this.")
    expect(page.locator(".controls button:visible")).to_have_count(0)

    first, second = (browse(office.site.url, session) for session in signed_in.values())
    first.goto("/inbox/")
    second.goto("/inbox/")
    second.get_by_label("Make call 5").uncheck()
    first.get_by_label("Make call 4").uncheck()
    press(first, "Add my approval for 2 calls")
    expect(first).to_have_title("Inbox · CodeAct")
    press(second, "Show it as it is now")
    expect(second.get_by_text("the policy large asks")).to_be_visible()
    expect(second.get_by_label("Make call 4")).to_be_disabled()
    press(second, "Add my approval for 1 call")
    office.api.ended(run)
    assert office.shop.payments == owed(3)


def test_pages_tell_of_calls_that_a_policy_allows_and_of_earlier_ones_that_differ(office, visit):
    policy = '[policies.small]\ntool = "refund"\nagent = "cashier"\nwhen = "amount < 50"\nthen = "allow"'
    office.site.apply(agent("cashier", tools=["refund"]) + policy)
    run = office.propose(refunds(4, catching=True), agent="cashier")
    expect(
        visit(f"/runs/{run}/", "viewer").get_by_text("This script is waiting for approval")
    ).to_be_visible()
    page = visit(f"/runs/{run}/")
    expect(
        page.get_by_text(
            "A call of refund where “amount” is less than 50 is made without asking. (policy small)"
        )
    ).to_be_visible()
    expect(page.get_by_text("asks at each call")).to_have_count(0)
    press(page, "Approve and run")
    page.get_by_label("Make call 4").uncheck()
    press(page, "Approve 2 calls")
    status_is(page, "Completed")
    expect(page.locator(".plan-progress")).to_have_text(
        "2 of 3 done; 1 refused. 1 more was made outside the plan."
    )
    expect(page.get_by_text("Do not call again")).to_have_count(0)

    send_again(page, refunds(4).replace("c{n}", "C-{n}"))
    expect(page.get_by_text("An earlier script that did not finish made 3 such calls")).to_be_visible()
