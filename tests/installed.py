"""The main job on an installed copy, with only its own dependencies. scripts/check-wheel runs this."""

import os
import re
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import httpx2

CODEACT = Path(sys.executable).with_name("codeact")
PASSWORD = "a long enough password"


def submit(browser, url, **fields):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(url).text)[1]
    return browser.post(url, data={"csrfmiddlewaretoken": token, **fields}).raise_for_status()


def check_page(browser, path, expected):
    page = browser.get(path).raise_for_status().text
    assert expected in page, f"{path} lacks {expected!r}"
    assets = re.findall(r'"(/static/[^"]+)"', page)
    assert assets, f"{path} has no styles"
    for asset in assets:
        browser.get(asset).raise_for_status()


def reach(api, run, status):
    deadline = time.monotonic() + 60
    while (now := api.get(f"/runs/{run}").json())["status"] != status:
        assert now["status"] != "failed" and time.monotonic() < deadline, now
        time.sleep(0.1)


def do_the_main_job(link):
    site = link.partition("/accounts/")[0]
    browser = httpx2.Client(base_url=site, follow_redirects=True, trust_env=False, timeout=60)
    submit(browser, link, username="admin", password=PASSWORD, again=PASSWORD)
    check_page(browser, "/", "Fetch all users")
    check_page(browser, "/admin/agents/", "example")

    token = subprocess.check_output([CODEACT, "token", "create", "admin"], text=True).strip()
    headers = {"Authorization": f"Bearer {token}"}
    api = httpx2.Client(base_url=f"{site}/api/v1", headers=headers, trust_env=False, timeout=60)
    prompt = "Turn the sales CSV into a report file with revenue by region"
    run = api.post("/runs", json={"agent": "example", "prompt": prompt}).raise_for_status().json()["id"]
    reach(api, run, "waiting")
    (approval,) = api.get("/approvals", params={"run": run}).json()["items"]
    check_page(browser, f"/approvals/{approval['id']}/", "sales.csv")
    decision = {"decision": "approve", "digest": approval["digest"]}
    api.post(f"/approvals/{approval['id']}/decision", json=decision).raise_for_status()
    reach(api, run, "completed")
    report = api.get(f"/runs/{run}/artifacts").json()["items"][0]
    assert len(api.get(f"/artifacts/{report['id']}/download").content) == report["size"] > 0
    check_page(browser, f"/runs/{run}/", Path(report["path"]).name)
    check_page(browser, "/api/v1/docs", "API")
    subprocess.run([CODEACT, "doctor"], check=True, stdout=subprocess.DEVNULL)


def main():
    packages = Path(sysconfig.get_path("purelib"))
    assert (packages / "dashboard/templates/base.html").exists()
    assert not any((packages / name).exists() for name in ("templates", "static", "tests"))
    for name in list(os.environ):
        if name.startswith(("CODEACT_", "FOUNDRY_", "DATABASE_URL", "OTEL_", "PYTHONPATH")):
            del os.environ[name]
    os.environ["CODEACT_DATA_DIR"] = "data"
    with subprocess.Popen([CODEACT, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            do_the_main_job(next(line.split()[-1] for line in server.stdout if "first-admin" in line))
        finally:
            server.terminate()
    assert server.returncode == 0
    print("The installed copy does the main job.")


if __name__ == "__main__":
    main()
