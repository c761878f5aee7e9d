"""A slip of the hand, a slow reply or a lost one starts and decides nothing."""

import os
import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.browser.office import fenced, hold, press, status_is
from tests.dashboard.browser.test_inbox import is_open, waiting
from tests.support.browser import DESKTOP, PHONE, intercept

REASON = "this is just a bad idea, ja\n"


def lose_one_reply(page, address):
    def deliver_and_drop(route):
        route.fetch()
        route.abort()

    intercept(page, address, deliver_and_drop, times=1)


def runs_titled(office, title):
    return [run for run in office.api.call("GET", "/runs")["items"] if run["title"] == title]


def posts_of(page):
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    return posts


def test_an_empty_reason_stays_when_someone_else_decides_and_says_who(office, visit):
    first, _ = waiting(office, "First", "Second")
    page = visit("/inbox/")
    posts = posts_of(page)
    page.keyboard.press("r")
    office.decide(first)
    expect(page.locator(".verdict")).to_be_visible()
    page.keyboard.type(REASON, delay=30)

    expect(page.get_by_label("Reason")).to_have_value(REASON)
    expect(page.locator("[data-stale-notice]")).to_contain_text("Approved by teammate. These")
    assert posts == []


def test_text_that_has_no_field_yet_is_not_taken_for_keys(office, visit):
    waiting(office, "First", "Second", "Third")
    page = visit("/inbox/")
    page.keyboard.type("rNo")
    release = hold(page, "**/approvals/*/?part")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#detail")).to_have_attribute("inert", "")
    posts = posts_of(page)
    page.keyboard.press("r")
    release()
    is_open(page, "Second")
    expect(page.locator("[aria-disabled]")).to_have_count(0)
    page.keyboard.type(f"a\n{REASON}")

    expect(page.get_by_text("No field is open")).to_be_visible()
    is_open(page, "Second")
    assert posts == []
    page.keyboard.press("Escape")
    page.keyboard.press("j")
    is_open(page, "Third")


def test_a_sentence_that_starts_with_the_approve_key_approves_nothing(office, visit):
    waiting(office, "First")
    page = visit("/inbox/")
    posts = posts_of(page)
    page.keyboard.type("a bad idea\n")
    expect(page.get_by_text("No field is open")).to_be_visible()
    assert posts == []


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_run_again_never_takes_the_place_of_cancel(office, visit, viewport):
    page = visit(f"/runs/{office.propose('print(1)')}/", viewport=viewport)
    cancel = page.get_by_role("button", name="Cancel run")
    expect(cancel).to_be_enabled()
    cancel.scroll_into_view_if_needed()
    old = cancel.bounding_box()
    cancel.dblclick()
    status_is(page, "Cancelled")
    new = page.get_by_role("button", name="Run again").bounding_box()
    assert new["x"] > old["x"] + old["width"] or new["x"] + new["width"] < old["x"]


def test_start_run_after_a_lost_reply_and_a_reload_opens_the_same_run(office, browse, visit):
    browse.allow("net::ERR_FAILED")
    page = visit("/")
    page.get_by_label("streamer").check()
    page.get_by_label("trusted").check()
    page.get_by_label("Prompt").fill("Lost on the way back")
    lose_one_reply(page, f"{office.site.url}/")
    press(page, "Start run")
    expect(page.get_by_role("alert")).to_contain_text("may or may not have arrived")
    page.reload()
    expect(page.get_by_label("Prompt")).to_have_value("Lost on the way back")
    press(page, "Start run")
    status_is(page, "Completed")

    assert len(runs_titled(office, "Lost on the way back")) == 1
    page.goto("/")
    expect(page.get_by_label("Prompt")).to_have_value("")


def test_run_again_counts_once_after_a_lost_reply_and_while_the_next_page_loads(office, browse, visit):
    browse.allow("net::ERR_FAILED")
    run = office.api.ask("trusted", "Once again")
    page = visit(f"/runs/{run}/")
    lose_one_reply(page, "**/again/")
    press(page, "Run again")
    expect(page.get_by_role("alert")).to_be_visible()
    page.evaluate("() => { setInterval(() => document.getElementById('again').click(), 5) }")
    expect(page).not_to_have_url(re.compile(run))
    assert len(runs_titled(office, "Once again")) == 2


def test_a_follow_up_counts_once_after_a_lost_reply_and_can_then_be_asked_again(office, browse, visit):
    browse.allow("net::ERR_FAILED")
    run = office.api.ask("trusted", "Hello")
    page = visit(f"/runs/{run}/")
    field = page.get_by_label("Follow-up")
    field.fill(fenced("print(1)"))
    lose_one_reply(page, "**/follow-up/")
    press(page, "Send")
    expect(page.get_by_label("Script 1", exact=True)).to_contain_text("Succeeded")
    status_is(page, "Completed")
    press(page, "Send")
    expect(field).to_have_value("")
    assert len(office.api.events(run, "prompt")) == 2

    field.fill(fenced("print(1)"))
    press(page, "Send")
    expect(page.get_by_label("Script 2", exact=True)).to_be_visible()


def test_a_file_saved_again_after_it_was_attached_is_asked_for_again(browse, visit, tmp_path):
    browse.allow("net::ERR_UPLOAD_FILE_CHANGED")
    table = tmp_path / "sales.csv"
    table.write_text("old")
    os.utime(table, (0, 1_000_000))
    page = visit("/?agent=trusted")
    page.get_by_label("Attach files").set_input_files(table)
    page.get_by_label("Prompt").fill(fenced('print(open("/input/sales.csv").read())'))
    table.write_text("newer")
    press(page, "Start run")
    expect(page.get_by_role("alert")).to_contain_text("sales.csv. Attach it again")

    page.get_by_label("Attach files").set_input_files(table)
    press(page, "Start run")
    expect(page.locator(".output")).to_have_text("newer")


def test_a_grant_does_not_pass_a_script_that_is_being_edited(office, visit):
    run = office.propose("print(1)", "print(2)")
    page = visit(f"/runs/{run}/")
    first, second = (page.get_by_label(f"Script {number}", exact=True) for number in (1, 2))
    press(second, "Edit")
    first.get_by_label("Also approve later scripts").check()
    press(first, "Approve and run")
    expect(first.locator("[data-problem]")).to_contain_text("another request of this run")
    assert len(office.api.pending(run)) == 2
