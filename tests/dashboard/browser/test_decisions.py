"""Each kind of decision, made on the run page."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from codeact_app.maintenance.backups import ORIGIN_FILE
from tests.dashboard.browser.office import agent, press
from tests.support.browser import check_accessibility
from tests.support.model_server import Reply

EMAIL = 'await send_email(to="{}@example.com", subject="Hi", body="One\\r\\nTwo")'


def completed(page):
    expect(page.locator(".run-title .badge")).to_have_text("Completed")


def test_a_rejected_script_never_runs_and_the_model_gets_the_reason(office, visit):
    run = office.propose('open("/team/rejected.txt", "w").write("x")')
    page = visit(f"/runs/{run}/")
    expect(page.locator(".effects").first).to_contain_text("shared folder")
    press(page, "Reject…")
    page.get_by_label("Reason").fill("Not the team folder")
    press(page, "Reject script")

    completed(page)
    expect(page.locator(".verdict")).to_contain_text("Rejected by operator")
    assert "Not the team folder" in office.api.run(run)["answer"]
    assert not (office.shared / "rejected.txt").exists()
    assert not office.api.events(run, "execution.started")


def test_an_edit_is_checked_summarised_run_and_kept_as_a_diff(office, visit):
    run = office.propose('print("first")')
    page = visit(f"/runs/{run}/")
    press(page, "Edit")
    page.keyboard.press("Control+End")
    page.keyboard.type("\nprint(missing)")
    expect(page.locator("[data-check-result]")).to_contain_text("Line 2")
    expect(page.locator(".editor .line.faulty")).to_have_text("print(missing)")
    expect(page.get_by_role("button", name="Approve and run my edit")).to_be_disabled()

    page.keyboard.press("Shift+Home")
    page.keyboard.type('for row in await fetch_data(table="products"):\nprint(row["name"])')
    expect(page.locator("[data-check-result] .effects")).to_contain_text("fetch_data")
    check_accessibility(page)
    press(page, "Approve and run my edit")

    completed(page)
    assert office.printed(run) == "first\nDesk\nChair\nLamp\n"
    page.get_by_text("Edited by operator").click()
    expect(page.locator(".diff .added").last).to_have_text('+    print(row["name"])')


def test_opening_the_editor_or_discarding_an_edit_is_no_edit(office, visit):
    office.model.script(Reply(scripts=["\nprint(1)\r\nprint(2)\n"] * 2), Reply("Done"))
    run = office.api.ask("streamer", "Count")
    page = visit(f"/runs/{run}/")
    opened, discarded = page.get_by_label("Script 1", exact=True), page.get_by_label("Script 2", exact=True)
    press(opened, "Edit")
    press(opened, "Approve and run")
    press(discarded, "Edit")
    page.keyboard.type("# gone")
    press(discarded, "Discard edit")
    press(discarded, "Approve and run")

    completed(page)
    decided = [event["data"] for event in office.api.events(run, "approval.decided")]
    assert [("edited_by" in approval) for approval in decided] == [False, False]


def test_a_preview_shows_output_diffs_and_the_call_it_stops_at_and_changes_nothing(office, visit):
    (office.shared / "plan.txt").write_text("keep\nold\n")
    script = 'print("looking")\nopen("/team/plan.txt", "w").write("keep\\nnew\\n")\n' + EMAIL.format("boss")
    page = visit(f"/runs/{office.propose(script)}/")
    press(page, "Preview")

    preview = page.get_by_label("Preview")
    expect(preview.locator(".output")).to_have_text("looking")
    expect(preview.locator(".removed")).to_have_text("−old")
    expect(preview.locator(".added")).to_have_text("+new")
    expect(preview.locator(".arguments")).to_contain_text("boss@example.com")
    check_accessibility(page)
    assert (office.shared / "plan.txt").read_text() == "keep\nold\n"
    assert office.outbox == []


def test_editing_one_argument_leaves_the_others_exactly_as_they_were(office, visit):
    page = visit(f"/runs/{office.pause(EMAIL.format('wrong'))}/")
    expect(page.locator(".approval.pending .arguments")).to_contain_text("wrong@example.com")
    press(page, "Edit arguments")
    page.get_by_label("to", exact=True).fill("right@example.com")
    check_accessibility(page)
    press(page, "Approve with my arguments")

    completed(page)
    assert [(email["to"], email["body"]) for email in office.outbox] == [("right@example.com", "One\r\nTwo")]


def test_allowing_the_next_calls_asks_again_when_they_are_used_up(office, visit):
    script = """last = ""
for n in range(4):
    try:
        last = await send_email(to=f"{n}@example.com", subject="Hi", body=last)
    except PermissionError as error:
        print(error)"""
    run = office.pause(script)
    page = visit(f"/runs/{run}/")
    expect(page.get_by_text("More may follow")).to_be_visible()
    page.get_by_label("Also approve the next").fill("2")
    page.keyboard.press("Enter")  # Must not approve: the click below would then find no such card.
    expect(page.locator(".approval.pending")).to_contain_text("0@example.com")
    press(page, "Approve call")
    expect(page.locator(".approval.pending")).to_contain_text("3@example.com")
    expect(page.locator(".verdict").last).to_contain_text("with the next 2 calls")
    expect(page.get_by_label("Also approve the next")).to_have_count(0)
    press(page, "Reject…")
    page.keyboard.type("Enough")
    page.keyboard.press("Control+Enter")

    assert "Enough" in office.printed(run)
    assert [email["to"][0] for email in office.outbox] == ["0", "1", "2"]
    page.get_by_role("link", name="Receipt").first.click()
    refused = page.locator(".call").filter(has_text="Refused")
    expect(refused).to_contain_text(re.compile("3@example.com.*Enough", re.DOTALL))


def test_a_write_that_the_summary_missed_asks_first(office, visit):
    run = office.pause('name = "txt.etal/maet/"[::-1]\nopen(name, "w").write("x")')
    page = visit(f"/runs/{run}/")
    expect(page.locator(".approval.pending")).to_contain_text("/team/late.txt")
    assert not (office.shared / "late.txt").exists()
    press(page, "Allow writes in /team")

    completed(page)
    assert (office.shared / "late.txt").read_text() == "x"


def test_a_grant_passes_the_same_effects_until_it_is_withdrawn(office, visit):
    same, other = 'print(len(await fetch_data(table="users")))', EMAIL.format("a")
    office.model.script(*(Reply(scripts=[script]) for script in (same, same, other, same)))
    page = visit(f"/runs/{office.api.ask('streamer', 'Count')}/")
    page.get_by_label("Also approve later scripts").check()
    press(page, "Approve and run")
    expect(page.get_by_label("Script 2")).to_contain_text("Approved in advance by operator")
    expect(page.get_by_label("Script 3")).to_contain_text("Run this script?")
    expect(page.locator(".grants")).to_contain_text("do no more than call fetch_data.")
    press(page, "Withdraw")
    expect(page.get_by_text("operator withdrew the approval in advance")).to_be_visible()
    expect(page.locator(".grants")).to_have_count(0)
    press(page, "Reject…")
    press(page, "Reject script")
    expect(page.get_by_label("Script 4")).to_contain_text("Run this script?")


def test_deleting_and_moving_are_named_on_the_card(office, visit):
    (office.shared / "late.tmp").write_text("x")
    run = office.propose('import os\nos.remove("/team/a.txt")\nos.rename("/team/old", "/team/new")')
    effects = visit(f"/runs/{run}/").locator(".effects").first
    expect(effects.locator("dt")).to_have_text(["Moves", "Deletes"])
    late = office.pause('import os\nos.remove("pmt.etal/maet/"[::-1])')
    expect(visit(f"/runs/{late}/").get_by_role("button", name="Allow deletes in /team")).to_be_visible()


def test_a_preview_sends_nothing_out_until_someone_who_could_approve_alone_says_so(office, visit):
    office.site.apply(agent("careful", tools=["look_up"], more="required_approvals = 2"))
    script = 'import os\nos.mkdir("/team/made")\nprint(await look_up(name="secret"))'
    careful = visit(f"/runs/{office.propose(script, agent='careful')}/")
    press(careful, "Preview")
    expect(careful.get_by_text("Only someone who could approve the script alone")).to_be_visible()
    page = visit(f"/runs/{office.propose(script, agent='support')}/")
    press(page, "Preview")
    expect(page.get_by_label("Preview")).to_contain_text("Would create the folder /team/made")
    expect(page.get_by_label("Preview").locator(".arguments")).to_contain_text("secret")
    assert office.shop.looked_up == []

    press(page, "Send this and later such calls, and go on")
    expect(page.get_by_label("Preview")).to_contain_text("1 read-only call was really made")
    assert office.shop.looked_up == ["/customers?name=secret"]
    page.get_by_role("link", name="Receipt").click()
    expect(page.locator(".call summary")).to_have_text(
        re.compile(r'look_up.name="secret".Preview by operator')
    )


def test_each_edit_has_its_author_in_the_run_and_the_receipt(office, visit):
    run = office.propose("print(1)", agent="payments")
    office.decide(run, code="print(2)")
    page = visit(f"/runs/{run}/")
    press(page, "Edit")
    page.get_by_role("textbox", name="Script").fill("print(3)")
    press(page, "Approve my edit, and void other approvals")
    expect(page.get_by_text("already approved")).to_be_visible()
    for shown in (page, visit(f"/runs/{run}/receipt/")):
        edits = shown.locator(".fold").filter(has_text="Edited by")
        expect(edits.locator("summary")).to_have_text(
            [re.compile("teammate: .* the model wrote"), re.compile("operator: .* teammate wrote")]
        )
        expect(edits.locator(".added")).to_have_text(["+print(2)", "+print(3)"])


def test_a_card_follows_a_change_in_the_number_of_approvers(office, visit):
    office.site.apply(agent("growing"))
    page = visit(f"/runs/{office.propose('print(1)', agent='growing')}/")
    expect(page.get_by_role("button", name="Approve and run")).to_be_visible()
    office.site.apply(agent("growing", more="required_approvals = 2"))
    expect(page.get_by_role("button", name="Add my approval")).to_be_visible()


def test_with_two_approvers_an_edit_is_never_swapped_in_under_the_other_reviewer(office, visit):
    run = office.propose("print(1)", agent="payments")
    page = visit(f"/runs/{run}/")
    expect(page.locator(".approval-head")).to_contain_text("0 of 2 approvals")
    office.decide(run, code="print(2)")

    expect(page.locator(".approval-head")).to_contain_text("1 of 2 approvals, from teammate")
    expect(page.get_by_role("button", name="Add my approval")).to_be_disabled()
    press(page, "Show it as it is now")
    expect(page.locator(".diff .added")).to_have_text("+print(2)")
    expect(visit(f"/runs/{run}/", "teammate").locator(".controls")).to_contain_text("already approved")
    press(page, "Add my approval")

    assert office.printed(run) == "2\n"


def test_the_loser_of_a_race_is_told_who_won_and_keeps_what_they_typed(office, browse):
    browse.allow("status of 409")
    run = office.propose("print(1)")
    page = browse(office.site.url, office.sessions["operator"])
    page.route_web_socket("**/ws/**", lambda socket: None)  # Hears of nothing.
    page.goto(f"/runs/{run}/")
    press(page, "Reject…")
    page.keyboard.type("Too risky")
    office.decide(run)
    press(page, "Reject script")

    expect(page.locator(".controls [data-problem]")).to_contain_text("already approved by teammate")
    expect(page.get_by_label("Reason")).to_have_value("Too risky")


def test_a_card_issued_again_says_what_changed(office, visit):
    office.site.apply(agent("changing", tools=["fetch_data"]))
    page = visit(f"/runs/{office.propose('print(1)', agent='changing')}/")
    office.site.apply(agent("changing"))

    expect(page.locator(".verdict")).to_contain_text("Replaced")
    expect(page.locator(".approval.pending .notice").first).to_contain_text("send_email")
    press(page, "Approve and run")
    completed(page)


def test_a_new_attempt_shows_its_diff_and_new_tools_and_a_failed_check_is_folded(office, visit):
    again = f"print(1)\n{EMAIL.format('a')}"
    office.model.script(*(Reply(scripts=[script]) for script in ("print(1)", "print(nothing)", again)))
    run = office.api.ask("streamer", "Try")
    office.decide(run, "reject")
    page = visit(f"/runs/{run}/")

    card = page.locator(".approval.pending")
    expect(card).to_contain_text("Changes from script 1 (rejected)")
    expect(card).to_contain_text("Newly uses send_email")
    expect(card.locator(".diff .added")).to_contain_text("send_email")
    expect(page.get_by_label("Script 2")).to_contain_text("Failed the check")
    expect(page.get_by_label("Script 2").locator(".code")).to_be_hidden()


def test_a_viewer_reads_the_card_and_gets_no_button(office, visit):
    page = visit(f"/runs/{office.propose('print(1)')}/", "viewer")
    expect(page.locator(".controls")).to_contain_text("An operator or an admin has to decide this.")
    expect(page.locator("main button:visible")).to_have_count(0)


def test_the_editor_indents_outdents_undoes_and_lets_the_keyboard_out(office, visit):
    page = visit(f"/runs/{office.propose('a = 1')}/")
    press(page, "Edit")
    editor = page.get_by_role("textbox", name="Script")
    page.keyboard.type("b = 2\n")
    for key, text in [
        ("Control+a", "b = 2\na = 1"),
        ("Tab", "    b = 2\n    a = 1"),
        ("Shift+Tab", "b = 2\na = 1"),
        ("Control+z", "    b = 2\n    a = 1"),
    ]:
        page.keyboard.press(key)
        expect(editor).to_have_value(text)
        assert page.locator(".editor .line").all_text_contents() == text.split("\n")
    page.keyboard.press("Escape")
    expect(editor).not_to_be_focused()


def test_a_card_stays_under_the_pointer_with_its_buttons_off_when_someone_else_decides(office, visit):
    run = office.propose("print(1)")
    page = visit(f"/runs/{run}/", viewport={"width": 1280, "height": 1400})
    approve = page.get_by_role("button", name="Approve and run")
    approve.hover()
    place = approve.bounding_box()
    office.decide(run)
    completed(page)

    expect(approve).to_be_disabled()
    assert approve.bounding_box()["y"] == pytest.approx(place["y"], abs=8)
    page.mouse.move(5, 5)
    expect(approve).to_be_hidden()


def test_a_press_before_the_scripts_have_loaded_still_decides(office, browse):
    run = office.propose('print("early")')
    page = browse(office.site.url, office.sessions["operator"])
    held = []
    page.route("**/cards.js", lambda route: held.append(route))
    with page.expect_request("**/cards.js"):
        page.goto(f"/runs/{run}/", wait_until="commit")
    page.get_by_role("button", name="Approve and run").click()
    held[0].continue_()
    completed(page)
    assert office.printed(run) == "early\n"


def test_a_preview_shows_the_rows_that_a_large_file_would_lose(office, visit):
    (office.shared / "large.csv").write_text("".join(f"{n},{'x' * 100}\n" for n in range(4_200)))
    script = 'path = "/team/large.csv"\nkept = open(path).readlines()[:2800]\n'
    script += 'open(path, "w").write("".join(kept))'
    page = visit(f"/runs/{office.propose(script)}/")
    press(page, "Preview")
    expect(page.get_by_label("Preview").locator(".removed")).to_have_count(1_400)
    expect(page.get_by_label("Preview")).to_contain_text(re.compile(r"433.\d\sKB → 288.\d\sKB"))


def test_after_a_restore_a_card_warns_that_it_may_have_run(office, browse, visit, tmp_path):
    browse.allow("WebSocket connection|net::ERR_")
    page = visit(f"/runs/{office.propose('print(1)')}/")
    office.site.command("backup", tmp_path / "backup")
    office.server.kill()
    shutil.copy(tmp_path / "backup" / ORIGIN_FILE, office.site.data)  # What marks a folder as restored.
    office.server.start()
    expect(page.locator(".approval.pending")).to_contain_text("This may have run already")
