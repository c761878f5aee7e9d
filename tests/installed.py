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
PATIENCE = 180
MONTH_END = (
    "Reconcile my bank CSV, ledger workbook and zip of invoices (or the samples), "
    "and give me an exceptions workbook and a PDF report"
)
# What that example leaves out: docx, PNG, making a zip, and the font for Chinese.
DOCUMENTS = """```python
chart = await draw_chart(kind="bar", x=["台北", "Łódź"], series={"Sales": [1, 2]}, format="png")
open("/output/chart.png", "wb").write(chart)
reports = {}
for kind in ("pdf", "docx"):
    reports[kind] = await write_document(markdown="# 台北\\n\\n![](c)", format=kind, images={"c": chart})
for file in await read_zip(data=await write_zip(files=reports)):
    print(file["name"], "台北" in (await read_document(data=file["data"]))["text"])
```"""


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
    deadline = time.monotonic() + PATIENCE
    while (now := api.get(f"/runs/{run}").json())["status"] != status:
        assert now["status"] != "failed" and time.monotonic() < deadline, now
        time.sleep(0.1)
    return now


def complete(api, browser, prompt, shown):
    """Approves a script whose card has `shown`, and returns its run's answer and files by name."""
    run = api.post("/runs", json={"agent": "example", "prompt": prompt}).raise_for_status().json()["id"]
    reach(api, run, "waiting")
    (approval,) = api.get("/approvals", params={"run": run}).json()["items"]
    check_page(browser, f"/approvals/{approval['id']}/", shown)
    decision = {"decision": "approve", "digest": approval["digest"]}
    api.post(f"/approvals/{approval['id']}/decision", json=decision).raise_for_status()
    answer = reach(api, run, "completed")["answer"]
    (script,) = api.get(f"/runs/{run}/receipt").json()["executions"]
    assert script["status"] == "succeeded", answer
    files = {}
    for artifact in api.get(f"/runs/{run}/artifacts").json()["items"]:
        name = Path(artifact["path"]).name
        files[name] = api.get(f"/artifacts/{artifact['id']}/download").content
        assert len(files[name]) == artifact["size"] > 0
        check_page(browser, f"/runs/{run}/", name)
        check_page(browser, f"/artifacts/{artifact['id']}/", name)
    return answer, files


def codeact(*arguments):
    return subprocess.check_output([CODEACT, *arguments], text=True).strip()


def do_the_main_job(link):
    site = link.partition("/accounts/")[0]
    browser = httpx2.Client(base_url=site, follow_redirects=True, trust_env=False, timeout=PATIENCE)
    submit(browser, link, username="admin", password=PASSWORD, again=PASSWORD)
    check_page(browser, "/", "Fetch all users")
    check_page(browser, "/admin/agents/", "example")
    check_page(browser, "/api/v1/docs", "API")

    headers = {"Authorization": f"Bearer {codeact('token', 'create', 'admin')}"}
    api = httpx2.Client(base_url=f"{site}/api/v1", headers=headers, trust_env=False, timeout=PATIENCE)
    _, files = complete(api, browser, MONTH_END, "bank.csv")
    assert (files["report.pdf"][:4], files["exceptions.xlsx"][:2]) == (b"%PDF", b"PK")
    answer, files = complete(api, browser, DOCUMENTS, "write_zip")
    assert "pdf True" in answer and "docx True" in answer, answer
    assert files["chart.png"].startswith(b"\x89PNG")

    headers = {"Authorization": f"Bearer {codeact('token', 'create', 'admin', '--scope', 'mcp')}"}
    headers["Accept"] = "application/json, text/event-stream"
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    assert "execute_code" in api.post(f"{site}/mcp/example/", json=listing, headers=headers).text

    if "jailed by Landlock" not in (report := codeact("doctor")):
        assert os.environ.get("CI") != "true", report
        print("This system has no jail, so that was not tried.")


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) // 10**6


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
    print(f"The installed copy does the main job. It takes {megabytes(packages)} MB.")


if __name__ == "__main__":
    main()
