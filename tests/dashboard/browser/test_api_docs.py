import pytest
from playwright.sync_api import expect

from tests.dashboard.browser.office import press
from tests.support.browser import PHONE, check_accessibility


def test_a_new_token_makes_a_request_from_the_reference(office, visit):
    page = visit("/accounts/profile/")
    page.get_by_label("What is it for?").fill("Trying it")
    press(page, "Create token")
    token = page.get_by_label("Your new token").input_value()
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.get_by_role("link", name="API reference").click()

    press(page, "Authorize")
    page.locator(".modal-ux input").fill(token)
    press(page, "Apply credentials")
    press(page, "Close")
    page.get_by_text("List Agents").click()
    press(page, "Try it out")
    press(page, "Execute")

    expect(page.locator(".live-responses-table")).to_contain_text('"reporter"')
    assert all(url.startswith((office.site.url, "data:")) for url in asked)


@pytest.mark.parametrize("look", [{"color_scheme": "light"}, {"color_scheme": "dark", "viewport": PHONE}])
def test_the_reference_is_accessible_and_leads_back_to_the_site(visit, look):
    page = visit("/api/v1/docs", **look)
    expect(page.get_by_text("List Agents")).to_be_visible()
    check_accessibility(page)
    page.get_by_role("link", name="Inbox").click()
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
