"""A new admin gets from the example to their own model and tool by following the start page."""

import re

from playwright.sync_api import expect

from tests.support.browser import check_accessibility, sessions
from tests.support.model_server import ModelServer, Reply
from tests.support.site import Site
from tests.tools.web_server import WebServer


def test_the_start_page_leads_to_a_model_and_a_tool(tmp_path, browse):
    def follow(name):
        page.goto("/")
        page.get_by_role("link", name=name).click()

    def give_to_the_example():
        page.get_by_role("link", name="example", exact=True).click()
        page.get_by_role("button", name="Save agent").click()
        expect(page.get_by_text("example is saved.")).to_be_visible()

    with (
        Site(tmp_path, CODEACT_PRIVATE_HOSTS="127.0.0.1") as site,
        ModelServer() as model,
        WebServer() as web,
    ):
        site.serve()
        people = sessions(site, admin="admin", operator="operator")
        theirs = browse(site.url, people["operator"])
        theirs.goto("/")
        expect(theirs.get_by_text("Make it yours")).to_have_count(0)

        page = browse(site.url, people["admin"])
        follow("Connect your model")
        page.get_by_label("Name", exact=True).fill("mine")
        page.get_by_label("Kind").select_option("openai")
        page.get_by_label("Endpoint").fill(model.endpoint("openai"))
        page.get_by_label("Model", exact=True).fill("small")
        page.get_by_role("button", name="Save connection").click()
        give_to_the_example()

        follow("Add your first tool")
        page.get_by_role("link", name=re.compile("^HTTP")).click()
        page.get_by_label("Name", exact=True).fill("find_order")
        page.get_by_label("URL", exact=True).fill(web.url + "/orders/{id}")
        page.get_by_role("button", name="Save tool").click()
        expect(page.get_by_text("find_order is saved.")).to_be_visible()
        page.goto("/")
        expect(page.get_by_text("Now give find_order to an agent.")).to_be_visible()
        check_accessibility(page)
        follow("Add your first tool")
        give_to_the_example()

        page.get_by_role("link", name="What runs unasked").click()
        expect(
            page.get_by_text(re.compile("find_order.* is made without asking, and only reads"))
        ).to_be_visible()
        expect(page.get_by_text("send_email").first).to_be_visible()
        check_accessibility(page)
        model.script(Reply("Answered by the scripted server."))
        operator = site.person("asker")
        assert "scripted server" in operator.ended(operator.ask("example", "Hello"))["answer"]
        page.goto("/")
        expect(page.get_by_text("Make it yours")).to_have_count(0)
