"""Playwright on the system's Chromium. A test fails on any console error, which includes CSP violations.

In a conftest.py:   from tests.support.browser import browse, chromium  # noqa: F401

    def test_inbox(site, browse):
        page = browse(site.url, sessions(site, operator="operator")["operator"])   # without one: signed out
        page.goto("/inbox/")
        check_accessibility(page)

Playwright's synchronous API keeps an event loop running in the test's thread, so it lives for one module
at a time. Keep async tests and direct use of the ORM out of modules that use `browse`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.rest import wait_for
from tests.support.services import skip_if_quick

PATIENCE_MS = 30_000
DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 800}

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_MISSING = (
    "The browser tests need Chromium. Install it (on Debian: apt-get install chromium), "
    "or set CODEACT_TEST_CHROMIUM to the path of Chromium or Chrome."
)
_SIGN_IN = """
import json, os, sys, django
os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
django.setup()
from django.test import Client
from codeact_app.models import User

def session(name, role):
    client = Client()
    client.force_login(User.objects.get_or_create(username=name, defaults={"role": role})[0])
    return client.session.session_key

print(json.dumps({name: session(name, role) for name, role in json.loads(sys.argv[1]).items()}))
"""


def sessions(site, **roles):
    """Signs people in, by name and role, and adds those who are missing. The site must have been started."""
    command = [sys.executable, "-c", _SIGN_IN, json.dumps(roles)]
    return json.loads(subprocess.run(command, env=site.env, stdout=subprocess.PIPE, check=True).stdout)


@contextmanager
def launched():
    skip_if_quick()
    path = os.environ.get("CODEACT_TEST_CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)
    if not path:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(_MISSING)
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


class Visitors:
    """Opens pages, each in a browser profile of its own, and collects what they complain of."""

    def __init__(self, browser):
        self.browser = browser
        self.contexts, self.errors, self.expected = [], [], []

    def __call__(self, url, session=None, **options):
        """`options` are Playwright's for a context, such as `viewport=PHONE` or `color_scheme="dark"`."""
        context = self.browser.new_context(**{"base_url": url, "viewport": DESKTOP, **options})
        context.set_default_timeout(PATIENCE_MS)
        if session:
            context.add_cookies([{"name": "sessionid", "value": session, "url": url}])
        context.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        context.on("weberror", lambda error: self.errors.append(f"Uncaught: {error.error.stack}"))
        self.contexts.append(context)
        return context.new_page()

    def allow(self, pattern):
        """For errors that the test provokes: the console reports every 4xx answer and lost connection."""
        self.expected.append(pattern)

    def close(self):
        for context in self.contexts:
            context.close()
        unexpected = [error for error in self.errors if not any(re.search(p, error) for p in self.expected)]
        assert not unexpected, "The browser's console has errors:\n" + "\n".join(unexpected)


@pytest.fixture(scope="module")
def chromium():
    with launched() as browser:
        yield browser


@pytest.fixture
def browse(chromium):
    visitors = Visitors(chromium)
    yield visitors
    visitors.close()


def intercept(page, address, handle, **options):
    """`page.route` returns before an open page has heard of it, so the next key's request can slip past."""
    page.route(address, handle, **options)
    if page.url == "about:blank":
        return
    page.route("**/healthz?probe", lambda route: route.fulfill(status=204))
    wait_for(lambda: page.evaluate("fetch('/healthz?probe').then(r => r.status)") == 204, "the route")


def check_accessibility(page):
    """Fails on axe's serious and critical findings, and on a page that is wider than its window."""
    # Left on, `preload` fetches the style sheets again in a way that the site's policy refuses.
    found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
    serious = [
        f"{violation['id']}: {node['html'][:200]}\n{node['failureSummary']}"
        for violation in found
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
    assert not serious, f"{page.url}\n" + "\n".join(serious)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), (
        f"{page.url} scrolls sideways."
    )
