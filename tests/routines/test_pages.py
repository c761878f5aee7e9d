"""The forms, as a browser sends them."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from codeact_app.configuration import files
from codeact_app.models import Run
from tests.dashboard.admin.helpers import apply, in_thread
from tests.support.desk import printed

EVERY_TYPE = [
    {"name": "text", "type": "string", "label": "Some <b>words</b>", "default": "two\nlines"},
    {"name": "empty", "type": "string", "default": ""},
    {"name": "count", "type": "integer", "default": 0},
    {"name": "rate", "type": "number", "default": 0.5},
    {"name": "sure", "type": "boolean", "default": True},
    {"name": "day", "type": "date", "default": "2026-03-04"},
    {"name": "table", "type": "file"},
]


@pytest.fixture
def browser(admin):
    client = Client()
    client.force_login(admin)
    return client


async def as_drawn(browser, url):
    form = (await in_thread(browser.get, url)).context["form"]
    return {field.html_name: field.value() for field in form if field.value() is not None}


async def test_the_start_form_has_a_field_of_each_type_and_the_start_page_offers_it(desk, weekly, browser):
    desk.configure(approval_mode="never_require", connection=None)
    weekly.apply(
        "print([text, empty, count, rate, sure, day.day, open(table).read()])", parameters=EVERY_TYPE
    )
    home = (await in_thread(browser.get, "/")).text
    assert "/routines/weekly/" in home and 'name="agent"' not in home
    data = await as_drawn(browser, "/routines/weekly/")
    refused = await in_thread(browser.post, "/routines/weekly/", data | {"value-count": "many"})
    assert refused.context["form"].errors.keys() == {"count", "table"} and "<b>words" not in refused.text
    del data["value-sure"]
    await in_thread(browser.post, "/routines/weekly/", data | {"value-table": SimpleUploadedFile("t", b"x")})
    assert printed(await desk.settle(Run.objects.get())) == "['two\\nlines', '', 0, 0.5, False, 4, 'x']\n"


@pytest.mark.parametrize("schedule", ["", "5 8 * * 1", "*/5 8 * * 1"])
async def test_an_untouched_form_or_export_changes_nothing_and_a_stale_form_is_refused(
    weekly, browser, schedule
):
    weekly.apply(parameters=EVERY_TYPE, schedule=schedule, time_zone="Asia/Taipei")
    before, data = files.export(), await as_drawn(browser, url := "/routines/weekly/change/")
    assert (await in_thread(browser.post, url, data)).status_code == 302
    assert files.export() == before
    assert apply(before[before.index("[routines.") :])[0].action == "unchanged"
    weekly.apply("print('newer')")
    assert "Someone changed" in (await in_thread(browser.post, url, data)).text


async def test_an_agents_summary_names_its_routines(desk, weekly, browser):
    weekly.apply(schedule="0 8 * * 1")
    await weekly.approved()
    page = (await in_thread(browser.get, f"/admin/agents/{desk.agent.pk}/summary/")).text
    assert "weekly starts without asking, with any values, as operator approved it" in page
    assert "At 08:00 on Monday" in page
