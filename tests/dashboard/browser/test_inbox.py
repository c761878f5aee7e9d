import re

from playwright.sync_api import expect

from tests.dashboard.browser.office import fenced, press
from tests.support.browser import PHONE, check_accessibility, intercept


def waiting(office, *names, **options):
    return [office.propose(f'print("{name}")', saying=name, **options) for name in names]


def is_open(page, name):
    expect(page.locator("#detail:not([inert]) .prompt")).to_contain_text(name)


def test_requests_arrive_live_oldest_first_with_a_count_in_the_tab(office, visit):
    page = visit("/inbox/")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    first, _ = waiting(office, "First", "Second")

    expect(page.locator(".queue-row b")).to_have_text([re.compile("^First"), re.compile("^Second")])
    expect(page).to_have_title("(2) Inbox · CodeAct")
    is_open(page, "First")

    office.decide(first)
    expect(page.locator("#inbox-count")).to_have_text("1")
    expect(page.locator(".queue-row")).to_have_count(1)
    expect(page.locator(".verdict")).to_contain_text("Approved by teammate")
    is_open(page, "First")


def test_the_keyboard_alone_clears_the_inbox(office, visit):
    first, second, third = waiting(office, "First", "Second", "Third")
    page = visit("/inbox/")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Approve")
    check_accessibility(page)
    page.keyboard.press("Escape")
    page.keyboard.press("j")
    is_open(page, "Second")
    expect(page.locator("[aria-disabled]")).to_have_count(0)
    page.keyboard.type("a\n")
    is_open(page, "Third")
    page.keyboard.type("rjust a no")
    page.keyboard.press("Control+Enter")
    is_open(page, "First")

    assert office.printed(second) == "Second\n"
    assert "just a no" in office.api.ended(third)["answer"]
    assert office.api.run(first)["status"] == "waiting"


def test_no_single_key_runs_code(office, visit):
    (run,) = waiting(office, "First")
    page = visit("/inbox/")
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    for key in [*"abcdfghijklmnpqstuvwxyz", "Enter", "Space", "r", "e"]:
        page.keyboard.press(key)
        page.keyboard.press("Escape")

    assert posts == []
    assert office.api.run(run)["status"] == "waiting"


def test_a_double_click_decides_one_request(office, visit):
    first, second = waiting(office, "First", "Second")
    page = visit("/inbox/")
    # Clicks the next card's button as soon as it is there, however slow this machine is.
    page.evaluate("""() => new MutationObserver((_, observer) => {
        if (!document.querySelector("#detail .prompt").textContent.includes("Second")) return;
        observer.disconnect();
        window.clickTaken = document.querySelector("[value=approve]").dispatchEvent(
            new MouseEvent("click", { detail: 2, bubbles: true, cancelable: true }));
    }).observe(document.getElementById("pane"), { childList: true })""")
    press(page, "Approve and run")
    is_open(page, "Second")

    assert page.evaluate("clickTaken") is False
    assert office.printed(first) == "First\n"
    assert office.api.run(second)["status"] == "waiting"


def test_rows_keep_their_places_under_the_pointer(office, visit):
    first, _ = waiting(office, "First", "Second")
    page = visit("/inbox/")
    row = page.locator(".queue-row").filter(has_text="Second")
    row.hover()
    place = row.bounding_box()
    office.decide(first)
    expect(page.locator(".queue-row.gone")).to_contain_text("First")
    assert row.bounding_box() == place

    page.mouse.move(700, 20)
    expect(page.locator(".queue-row")).to_have_count(1)


def test_a_draft_is_still_there_after_looking_at_another_request(office, visit):
    waiting(office, "First", "Second")
    page = visit("/inbox/")
    page.keyboard.type("rNot sure yet")
    page.keyboard.press("Escape")
    page.keyboard.press("j")
    is_open(page, "Second")
    page.keyboard.press("k")
    is_open(page, "First")
    expect(page.get_by_label("Reason")).to_have_value("Not sure yet")


def test_filters_live_in_the_address(office, visit):
    waiting(office, "Report")
    waiting(office, "Payment", agent="payments")
    page = visit("/inbox/")
    page.get_by_label("Agent", exact=True).select_option("payments")
    expect(page).to_have_url(re.compile(r"\?agent=payments$"))
    expect(page.locator(".queue-row b")).to_have_text([re.compile("^Payment")])


def test_on_a_phone_the_list_and_the_request_take_turns(office, visit):
    (run,) = waiting(office, "First")
    page = visit("/inbox/", viewport=PHONE, is_mobile=True, has_touch=True)
    expect(page.locator("#pane")).to_be_hidden()
    page.locator(".queue-row a").tap()
    expect(page.locator("#queue")).to_be_hidden()
    page.get_by_role("button", name="Approve and run").tap()

    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert office.printed(run) == "First\n"


def test_a_desktop_notification_comes_only_once_asked_for(office, visit):
    page = visit("/inbox/", permissions=["notifications"])
    page.evaluate("""() => {
        window.shown = [];
        document.hasFocus = () => false;
        const construct = (_, [, { body }]) => (shown.push(body), {});
        window.Notification = new Proxy(Notification, { construct });
    }""")
    waiting(office, "First")
    expect(page).to_have_title(re.compile(r"^\(1\)"))
    press(page, "Notify me")
    waiting(office, "Second")
    expect(page).to_have_title(re.compile(r"^\(2\)"))
    assert page.evaluate("shown") == ["2 requests are waiting."]


def test_the_keys_scroll_a_long_script_and_the_buttons_leave_it_where_it_is(office, visit):
    office.propose("x = 1\n" * 200)
    page = visit("/inbox/")
    pane = page.locator("#pane")
    for key in ("a", "Tab", "p", "r", "n", "o"):
        page.keyboard.press(key)
        expect(page.locator(".controls :focus")).to_be_in_viewport()
        assert pane.evaluate("pane => pane.scrollTop") == 0, key

    page.reload()
    page.keyboard.press("PageDown")
    expect(pane).not_to_have_js_property("scrollTop", 0)


def test_on_a_phone_back_returns_to_the_list_and_the_buttons_share_a_row(office, visit):
    waiting(office, "First", "Second")
    page = visit("/inbox/", viewport=PHONE, is_mobile=True, has_touch=True)
    for go_back in (page.go_back, page.get_by_role("button", name="Inbox").tap):
        page.locator(".queue-row a").last.tap()
        is_open(page, "Second")
        expect(page.locator("#queue")).to_be_hidden()
        assert (
            len({each.bounding_box()["y"] for each in page.locator("[data-choices] button:visible").all()})
            == 1
        )
        go_back()
        expect(page.locator("#queue")).to_be_visible()
        expect(page).to_have_url(re.compile("/inbox/$"))


def test_the_open_request_stays_when_the_next_cannot_be_fetched(office, browse, visit):
    browse.allow("net::ERR_FAILED")
    waiting(office, "First", "Second")
    page = visit("/inbox/")
    intercept(page, "**/approvals/**", lambda route: route.abort())
    page.keyboard.press("j")
    expect(page.get_by_text("cannot be reached")).to_be_visible()
    is_open(page, "First")
    page.unroute("**/approvals/**")
    page.keyboard.press("j")
    is_open(page, "Second")


def test_an_edit_that_was_left_before_its_check_is_checked_on_return(office, visit):
    waiting(office, "First", "Second")
    page = visit("/inbox/")
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    page.keyboard.type("e# mine\n")
    page.keyboard.press("Escape")
    page.keyboard.press("j")
    is_open(page, "Second")
    page.clock.run_for(1_000)
    page.clock.resume()
    page.keyboard.press("k")
    expect(page.get_by_role("button", name="Approve and run my edit")).to_be_enabled()


def test_the_keys_turn_the_page(office, visit):
    office.api.ask("reporter", "Many\n" + fenced(*["print(1)"] * 5))
    runs = [office.api.ask("reporter", f"Number {number}.\n{fenced('print(1)')}") for number in range(45)]
    for run in runs:
        office.api.next_approval(run)
    waiting(office, "Last")
    page = visit("/inbox/")
    page.locator(".queue-row a").nth(49).click()
    expect(page.locator("#detail:not([inert])")).to_have_attribute(
        "data-approval", page.locator("[aria-current=true]").get_attribute("data-approval")
    )
    page.keyboard.press("j")
    is_open(page, "Last")
    expect(page.locator(".queue-row")).to_have_count(1)
    page.keyboard.press("k")
    expect(page.locator(".queue-row a").nth(49)).to_have_attribute("aria-current", "true")
