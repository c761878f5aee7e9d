import asyncio
from html.parser import HTMLParser
from pathlib import Path

from django.db import connection

from codeact_app.actions import configuration
from codeact_app.configuration import files

EVERYTHING = Path(__file__).with_name("everything.toml").read_text()
SECRET = "planted-7f3a9c-secret"
PASSWORD = "a long pass phrase"


def apply(toml, **options):
    return configuration.apply(None, files.parse(toml.encode() if isinstance(toml, str) else toml), **options)


class _Controls(HTMLParser):
    """What a browser would send from a page's last form."""

    def __init__(self, html):
        super().__init__()
        self.values, self.inert, self.select, self.textarea = {}, False, None, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.inert |= tag == "template"
        if tag == "form":
            self.values = {}
        elif self.inert:
            return
        elif tag == "input" and (given.get("type") not in ("checkbox", "radio") or "checked" in given):
            self.values.setdefault(given["name"], []).append(given.get("value", "on" * ("checked" in given)))
        elif tag == "select":
            self.select = self.values.setdefault(given["name"], [])
            self.select.append(None)
        elif tag == "option" and (self.select[-1] is None or "selected" in given):
            self.select[-1] = given["value"]
        elif tag == "textarea":
            self.textarea = self.values.setdefault(given["name"], [])
            self.textarea.append("")

    def handle_data(self, text):
        if self.textarea:
            self.textarea[-1] = text.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self.inert &= tag != "template"
        self.textarea = None


def controls(response):
    return {
        name: [one for one in values if one is not None]
        for name, values in _Controls(response.text).values.items()
    }


def submit(client, url, /, **changes):
    """Opens a form, changes some fields and sends it. A `-` in a field's name is written `_0_`."""
    changes = {name.replace("_0_", "-"): value for name, value in changes.items()}
    return client.post(url, controls(client.get(url)) | changes, follow=True)


async def in_thread(request, /, *args, **kwargs):
    """For a page in an async test. The test client leaves its connection open, which would empty the pool."""

    def send():
        try:
            return request(*args, **kwargs)
        finally:
            connection.close()

    return await asyncio.to_thread(send)


def page_of(row):
    from dashboard.admin import site

    return site.get_model_admin(type(row)).url("change", row.pk)
