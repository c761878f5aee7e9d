import pytest
from playwright.sync_api import expect

from tests.dashboard.browser.office import fenced, press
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


def test_the_samples_start_a_run_and_decide_it_once_the_names_are_filled_in(office, visit):
    client, page = office.site.person("sampler"), visit("/api/v1/docs")
    press(page, "Authorize")
    page.locator(".modal-ux input").fill(client.token)
    press(page, "Apply credentials")
    press(page, "Close")

    def try_out(title):
        operation = page.locator(".opblock", has=page.get_by_text(title, exact=True))
        operation.get_by_text(title, exact=True).click()
        press(operation, "Try it out")
        return operation

    def execute(operation):
        with page.expect_response(lambda response: response.request.method == "POST") as sent:
            press(operation, "Execute")
        assert sent.value.ok, sent.value.text()
        return sent.value.json()

    start = try_out("Start Run")
    start.get_by_label("Request content type").select_option("multipart/form-data")
    start.get_by_placeholder("agent").fill("reporter")
    assert execute(start)["agent"] == "reporter"

    approval = client.next_approval(client.ask("reporter", fenced("print(1)")))
    decide = try_out("Decide")
    decide.get_by_placeholder("approval_id").fill(approval["id"])
    sample = decide.locator("textarea")
    sample.fill(sample.input_value().replace("DIGEST", approval["digest"]))
    assert execute(decide)["status"] == "approved"
