"""How a model's unfinished, retried and thoughtful turns look."""

from playwright.sync_api import expect

from tests.dashboard.browser.office import press, status_is
from tests.support.browser import check_accessibility
from tests.support.model_server import Reply


def watch(office, visit, *replies):
    office.model.script(*replies)
    return visit(f"/runs/{office.api.ask('streamer', 'What is the total?')}/")


def words(page):
    return page.locator(".timeline").inner_text()


def test_abandoned_text_is_marked_and_a_retry_shows_the_answer_once(office, visit):
    page = watch(office, visit, Reply("The total is 41 or so", drop_after=4), Reply(status=401))
    status_is(page, "Failed")
    expect(page.locator(".answer")).to_contain_text("Unfinished: not an answer")
    office.model.script(Reply("The total is 42."))
    press(page, "Retry")
    status_is(page, "Completed")
    assert words(page).count("The total is") == 1 and "41 or" not in words(page)


def test_a_retry_after_the_output_limit_goes_on_in_one_answer(office, visit):
    page = watch(office, visit, Reply("The total", cut_off=True))
    status_is(page, "Failed")
    office.model.script(Reply(" is going to be", hang_after=2))
    press(page, "Retry")
    expect(page.locator(".streaming")).to_have_text("The total is going")
    assert words(page).count("The total") == 1
    press(page, "Cancel run")
    status_is(page, "Cancelled")


def test_a_stream_that_a_retry_mends_ends_cleanly_with_its_reasoning_folded(office, visit):
    mended = Reply("The total is 42.", reasoning="encrypted")
    page = watch(office, visit, Reply("The total is", drop_after=2), mended)
    status_is(page, "Completed")
    assert words(page).endswith("The total is 42.")
    assert "broke off" not in words(page) and "Thinking." not in words(page)
    page.get_by_text("Reasoning", exact=True).click()
    expect(page.get_by_text("Thinking.")).to_be_visible()
    check_accessibility(page)
