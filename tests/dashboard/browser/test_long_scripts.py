from playwright.sync_api import expect

from tests.support.browser import PHONE

LONG = "\n".join(f'value_{number} = len("{"wide " * (number % 30)}")' for number in range(1, 2001))


def edit(page):
    """With the mouse itself: Playwright's own click would first scroll the page."""
    box = page.get_by_role("button", name="Edit", exact=True).bounding_box()
    page.mouse.click(box["x"] + 5, box["y"] + 5)


def test_a_link_to_a_line_finds_it_in_a_part_that_was_not_laid_out(office, visit):
    lines = LONG.split("\n")
    lines[1249] = 'await fetch_data(table="users")'
    page = visit(f"/runs/{office.propose(chr(10).join(lines))}/")
    line = page.locator('.source [data-line="1250"]')
    assert not line.evaluate("line => line.checkVisibility({contentVisibilityAuto: true})")
    page.get_by_role("link", name="1250").click()
    expect(line).to_be_in_viewport()


def test_the_editor_colours_and_numbers_the_lines_near_the_screen(office, visit):
    page = visit(f"/runs/{office.propose(LONG)}/")
    edit(page)
    page.keyboard.type("# first\n")
    page.keyboard.press("Control+End")
    last = page.locator(".editor .line").last
    expect(last).to_be_in_viewport()
    expect(last).to_have_attribute("data-line", "2001")
    expect(last.locator(".name")).to_have_text("len")
    assert page.locator(".editor .line:has(span)").count() < 300
    assert page.locator(".editor .line").all_text_contents() == ["# first", *LONG.split("\n")]


def test_a_wrapped_line_stays_right_of_its_indentation(office, visit):
    script = f"if True:\n    if True:\n        print({'1, ' * 40})"
    page = visit(f"/runs/{office.propose(script)}/", viewport=PHONE)
    boxes = page.locator('.source [data-line="3"] span').evaluate_all(
        "spans => spans.map(span => span.getBoundingClientRect().toJSON())"
    )
    first, *others = boxes
    assert others[-1]["top"] > first["top"]
    assert min(box["left"] for box in others) > first["left"]


def test_an_edit_starts_at_the_line_being_read_and_its_fault_shows_by_the_buttons(office, visit):
    page = visit(f"/runs/{office.propose(chr(10).join(['x = 1'] * 300))}/")
    page.locator('.source [data-line="50"]').evaluate("line => line.scrollIntoView({block: 'center'})")
    edit(page)
    page.keyboard.type("print(missing)\n")
    faulty = page.locator(".editor .faulty")
    expect(faulty).to_be_in_viewport()
    assert 45 < int(faulty.get_attribute("data-line")) < 60
    expect(page.locator("[data-first-fault]")).to_contain_text("missing")
    expect(page.locator("[data-first-fault]")).to_be_in_viewport()
