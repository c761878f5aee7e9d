import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.browser.office import agent, fenced, press, status_is
from tests.support.browser import PHONE, check_accessibility, sessions
from tests.support.model_server import Reply

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>"
BUSY_SCRIPT = """import time
for table in ["users", "products"]:
    print(table, len(await fetch_data(table=table)))
    time.sleep(0.2)
open("/output/dot.svg", "w").write('<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"/>')
print(1 / len([]))"""


def drawn(page):
    """The run's HTML, less the relative times, which move on."""
    expect(page.locator("[aria-disabled]")).to_have_count(0)
    html = page.locator("#run").evaluate("run => [...run.children].map(part => part.outerHTML).join('')")
    return re.sub(r">\s+<", "><", re.sub(r"<time.*?</time>", "", html))


def test_a_run_watched_live_ends_up_exactly_as_it_is_when_reloaded(office, visit):
    office.model.script(
        Reply("These words are dropped midway", delay=0.05, drop_after=3),
        Reply("Let me **look** at that.", scripts=[BUSY_SCRIPT], delay=0.05),
        Reply("The dot is in /output/dot.svg.", delay=0.05),
    )
    page = visit("/")
    page.get_by_label("streamer").check()
    page.get_by_label("Prompt").fill("Draw a dot")
    press(page, "Start run")
    press(page, "Approve and run")
    status_is(page, "Completed")

    expect(page.get_by_text("after 1 retry")).to_be_visible()
    expect(page.locator("#timeline")).not_to_contain_text("These words")
    expect(page.locator(".output")).to_have_text("users 4\nproducts 3\n")
    expect(page.locator(".line.faulty")).to_have_text("print(1 / len([]))")
    expect(page.locator(".answer .picture img")).to_have_js_property("naturalWidth", 40)
    expect(page.locator(".prose a")).to_have_attribute("href", re.compile("^/artifacts/"))
    live = drawn(page)
    page.reload()
    assert drawn(page) == live


def test_text_shows_while_it_streams_and_a_reload_neither_loses_nor_repeats_any(office, visit):
    words = [f"w{number}" for number in range(60)]
    office.model.script(Reply(" ".join([*words, "never"]), delay=0.03, hang_after=len(words)))
    page = visit(f"/runs/{office.api.ask('streamer', 'Talk')}/")
    expect(page.locator(".streaming")).to_contain_text("w3")
    page.reload()
    expect(page.locator(".streaming")).to_have_text(" ".join(words))

    press(page, "Cancel run")
    status_is(page, "Cancelled")
    expect(page.locator(".note")).to_contain_text("Cancelled by operator")
    expect(page.locator(".facts")).to_contain_text(re.compile(r"Duration[\d.]+ (s|min)"))


def test_a_failed_run_says_why_and_can_be_retried_and_run_again(office, visit):
    office.model.script(Reply("Wrong key", status=401), Reply("Back"), Reply("Once more"))
    page = visit(f"/runs/{office.api.ask('streamer', 'Hello')}/")
    expect(page.locator(".note")).to_contain_text("The run failed.")
    press(page, "Retry")
    expect(page.locator(".prose")).to_have_text("Back")
    press(page, "Run again")
    expect(page.locator(".prose")).to_have_text("Once more")


def test_the_page_says_when_it_is_offline_and_then_catches_up(office, browse, visit):
    browse.allow("WebSocket connection|net::ERR_")  # The code depends on the moment of the kill.
    run = office.propose('print("while away")')
    page = visit(f"/runs/{run}/")
    office.server.kill()
    expect(page.get_by_text("Offline.")).to_be_visible()
    office.server.start()
    office.decide(run)

    status_is(page, "Completed")
    expect(page.get_by_text("Offline.")).to_be_hidden()
    expect(page.locator(".output")).to_have_text("while away")


def test_signing_out_in_another_tab_stops_the_page_and_says_so(office, browse):
    browse.allow("WebSocket connection")
    page = browse(office.site.url, sessions(office.site, leaver="operator")["leaver"])
    page.goto(f"/runs/{office.propose('print(1)')}/")
    other = page.context.new_page()
    other.goto("/")
    other.get_by_label("Account").click()
    press(other, "Sign out")
    expect(page.get_by_text("You were signed out")).to_be_visible()


def test_typing_survives_live_updates(office, visit):
    run = office.propose("print(1)")
    page = visit(f"/runs/{run}/")
    press(page, "Edit")
    page.keyboard.type("# mine\n")
    office.decide(run)
    status_is(page, "Completed")
    expect(page.locator(".verdict")).to_contain_text("Approved by teammate")
    expect(page.locator("[name=code]")).to_have_value("# mine\nprint(1)")

    page.get_by_label("Follow-up").fill("Half a thought")
    office.api.follow_up(run, fenced("print(2)"))
    expect(page.get_by_label("Script 2")).to_be_visible()
    expect(page.get_by_label("Follow-up")).to_have_value("Half a thought")


def test_hostile_text_stays_text_everywhere(office, visit):
    script = f'print("{HOSTILE}")  # \u202e\nawait send_email(to="{HOSTILE}\\u200b", subject="", body="")'
    answer = f"{HOSTILE} [press](javascript:alert(3)) ![dot](http://127.0.0.1:9/dot.png)"
    office.model.script(Reply(HOSTILE, scripts=[script]), Reply(answer))
    run = office.api.ask("streamer", HOSTILE)
    pages = page, inbox = visit(f"/runs/{run}/"), visit("/inbox/")
    expect(inbox.locator(".code .unseen")).to_have_text("U+202E")
    press(page, "Edit")
    expect(page.locator(".editor .line").first).to_contain_text(HOSTILE)
    press(page, "Approve and run")
    expect(page.locator(".approval.pending .arguments")).to_contain_text(f"{HOSTILE}U+200B")
    expect(inbox.locator(".queue-row code").last).to_contain_text("<img")
    office.decide(run, "reject", reason=HOSTILE)
    status_is(page, "Completed")

    expect(page.locator(".output")).to_have_text(HOSTILE)
    for each in (*pages, visit(f"/runs/{run}/receipt/")):
        expect(each.locator("main :is(img, script, [href^=javascript])")).to_have_count(0)


def test_files_are_dropped_listed_limited_and_sent(office, visit):
    page = visit("/?agent=trusted")
    drop = """count => {
        const dataTransfer = new DataTransfer();
        for (let n = 0; n < count; n++) dataTransfer.items.add(new File([`row ${n}`], `part ${n}.txt`));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }"""
    page.evaluate(drop, 21)
    expect(page.get_by_role("alert")).to_contain_text("can carry 20 files")
    page.evaluate(drop, 2)
    press(page, "Remove part 0.txt")
    page.get_by_label("Prompt").fill(fenced('import os\nprint(os.listdir("/input"))'))
    page.keyboard.press("Control+Enter")
    expect(page.locator(".output")).to_have_text("['part 1.txt']")


def test_a_refused_prompt_is_kept_with_its_reason(office, browse, visit):
    browse.allow("status of 422")
    page = visit("/")
    page.get_by_label("Prompt").fill("   ")
    press(page, "Start run")
    expect(page.get_by_role("alert")).to_have_text("The prompt is empty.")


@pytest.mark.parametrize("look", [{"color_scheme": "light"}, {"color_scheme": "dark", "viewport": PHONE}])
def test_every_page_is_accessible(office, browse, visit, look):
    browse.allow("status of 404")
    ended = office.propose(BUSY_SCRIPT)
    office.decide(ended)
    office.api.ended(ended)
    paused = office.pause(f'await send_email(to="{"long" * 80}", subject="Hi", body="")')
    waiting = office.propose(BUSY_SCRIPT)
    card = f"/approvals/{office.api.next_approval(paused)['id']}/"
    page = visit("/", "admin", **look)
    for path in (
        "/",
        f"/runs/{ended}/",
        f"/runs/{ended}/receipt/",
        f"/runs/{waiting}/",
        card,
        "/inbox/",
        "/no/",
    ):
        page.goto(path)
        check_accessibility(page)


def test_approving_a_long_script_from_its_top_brings_the_result_into_view(office, visit):
    script = "x = 1\n" * 200 + 'print("the end")'
    page = visit(f"/runs/{office.propose(script)}/")
    expect(page.get_by_text("Run this script?")).to_be_in_viewport()
    page.get_by_role("button", name="Approve and run").evaluate(
        "button => button.focus({preventScroll: true})"
    )
    page.keyboard.press("Enter")
    expect(page.locator(".prose").last).to_contain_text("the end")
    expect(page.locator(".prose").last).to_be_in_viewport()


def test_editing_arguments_brings_every_field_out_from_behind_the_buttons(office, visit):
    run = office.pause("x = 1\n" * 40 + 'await send_email(to="a", subject="b", body="c")')
    page = visit(f"/runs/{run}/")
    press(page, "Edit arguments")
    field, bar = (page.locator(part).last.bounding_box() for part in ("[data-fields] textarea", ".controls"))
    assert field["y"] + field["height"] <= bar["y"]


def test_a_file_chosen_before_the_script_has_loaded_is_kept(office, browse):
    page = browse(office.site.url, office.sessions["operator"])
    held = []
    page.route("**/composer.js", lambda route: held.append(route))
    with page.expect_request("**/composer.js"):
        page.goto("/", wait_until="commit")
    page.get_by_label("Attach files").set_input_files(
        {"name": "a.txt", "mimeType": "text/plain", "buffer": b"a"}
    )
    held[0].continue_()
    expect(page.get_by_label("Attached files")).to_contain_text("a.txt")


@pytest.mark.parametrize("failures", [0, 1])
def test_on_a_phone_a_finished_run_shows_its_answer_and_files_live_and_when_opened(office, visit, failures):
    script = "x = 1\n" * 70 + 'open("/output/q3 sales.csv", "w").write("a")\nprint("row\\n" * 50)'
    failing = [Reply(scripts=[script + "\nprint([][0])"])] * failures
    office.model.script(*failing, Reply(scripts=[script]), Reply("The total is 42, in /output/q3 sales.csv."))
    page = visit(f"/runs/{office.api.ask('streamer', 'Total it')}/", viewport=PHONE)
    for number in range(1, failures + 2):
        press(page.get_by_label(f"Script {number}", exact=True), "Approve and run")
    for _ in ("live", "opened"):
        status_is(page, "Completed")
        expect(page.locator(".prose a")).to_be_in_viewport()
        expect(page.get_by_role("link", name="Download /output/q3 sales.csv")).to_be_in_viewport()
        expect(page.locator(".script.succeeded .code")).to_be_hidden()
        expect(page.locator(".script.succeeded")).to_contain_text("72 lines; writes /output/q3 sales.csv")
        page = visit(page.url, viewport=PHONE)


def test_the_example_as_a_follow_up_totals_the_table_that_was_uploaded(office, visit):
    page = visit("/?agent=example")
    table = {"name": "own.csv", "mimeType": "text/csv", "buffer": b"region,revenue\nMoon,7\nMoon,5\n"}
    page.get_by_label("Attach files").set_input_files(table)
    page.get_by_label("Prompt").fill("Here it is")
    example = page.get_by_role("button", name="Total my uploaded table").get_attribute("data-prompt")
    press(page, "Start run")
    page.get_by_label("Follow-up").fill(example)
    press(page, "Send")
    press(page, "Approve and run")
    expect(page.locator(".output")).to_contain_text("Total: 12.00")


def test_the_follow_up_box_keeps_the_focus_and_its_draft_and_drops_an_outdated_refusal(office, browse, visit):
    browse.allow("status of 409")
    run = office.api.ask("reporter", "Hello")
    page = visit(f"/runs/{run}/")
    field = page.get_by_label("Follow-up")
    field.fill(fenced("print(1)"))
    page.keyboard.press("Control+Enter")
    status_is(page, "Waiting")
    expect(field).to_be_focused()

    field.fill("And then?")
    page.reload()
    expect(field).to_have_value("And then?")
    press(page, "Send")
    expect(page.get_by_text("This run is still waiting")).to_be_visible()
    office.decide(run)
    expect(page.get_by_text("This run is still waiting")).to_be_hidden()


def test_a_carriage_return_breaks_the_line_live_as_it_does_when_stored(office, visit):
    script = """import os, time
print("start")
while not os.path.exists("/team/carriage"):
    time.sleep(0.05)
print("10%\\r20%")
time.sleep(20)"""
    run = office.api.ask("trusted", fenced(script))
    page = visit(f"/runs/{run}/")
    expect(page.locator(".output")).to_have_text("start")
    (office.shared / "carriage").touch()
    expect(page.locator(".output")).to_have_js_property("textContent", "start\n10%\n20%\n", timeout=15_000)
    office.api.cancel(run)


def test_the_chosen_agent_is_in_view_among_many(office, visit):
    office.site.apply("".join(agent(f"zone-{number}") for number in range(8)))
    expect(visit("/?agent=zone-7", viewport=PHONE).get_by_label("zone-7")).to_be_in_viewport()


def test_a_requester_sees_who_must_decide_and_unfolds_the_code_only_if_they_wish(office, visit):
    page = visit("/?agent=reporter", "requester", viewport=PHONE)
    page.get_by_label("Prompt").fill(fenced("await fetch_data(table='users')"))
    press(page, "Start run")
    expect(page.get_by_text("An operator or an admin has to decide this.")).to_be_visible()
    code = page.locator(".decision .code")
    expect(code).to_be_hidden()
    page.locator(".effects .lines a").click()
    expect(code).to_be_visible()


def test_every_section_is_within_reach_on_a_phone(office, visit):
    office.propose("print(1)")
    page = visit("/runs/", "admin", viewport=PHONE)
    bar = page.get_by_role("navigation", name="Main")
    bar.get_by_text("More").click()
    expect(bar.get_by_role("link")).to_have_count(7)
    for link in bar.get_by_role("link").all():
        expect(link).to_be_in_viewport(ratio=1)
    check_accessibility(page)
